import copy

import numpy as np
import pytest
import timm
import torch
from torch.nn.functional import cosine_similarity

from pathal_worker.cuda_graphs import replayed_in_training

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def test_replayed_training_takes_the_same_steps_as_plain_training():
    torch.manual_seed(0)
    plain = timm.create_model("test_efficientnet", num_classes=0).cuda().double()
    recorded = copy.deepcopy(plain)
    replay = replayed_in_training(recorded, step=1)
    for count in (4, 7, 4, 16, 7, 4):
        batch = torch.randn(count, 3, 32, 32, device="cuda", dtype=torch.float64)
        for network, run in ((plain, plain), (recorded, replay)):
            network.zero_grad()
            run(batch).square().mean().backward()
            torch.optim.SGD(network.parameters(), lr=0.1).step()
    torch.testing.assert_close(recorded.state_dict(), plain.state_dict())


def test_a_batch_that_is_filled_up_answers_only_for_its_own_rows():
    layer = torch.nn.Linear(5, 3).cuda()
    replay = replayed_in_training(layer, step=36)
    for count in np.random.default_rng(0).integers(1, 200, 20):
        batch = torch.randn(count, 5, device="cuda")
        answer = replay(batch)
        (gradient,) = torch.autograd.grad(answer.sum(), layer.bias)
        assert cosine_similarity(answer, layer(batch)).min() > 0.9999
        assert gradient.tolist() == [count] * 3
