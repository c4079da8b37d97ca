"""How a project runs its study."""

from pydantic import ConfigDict, Field

from pathal.core.schemas import Input, Paragraph


class ProjectOptions(Input):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    readings_per_slide: int = Field(default=1, ge=1, le=10)
    double_read_share: float = Field(
        default=0, ge=0, le=1, description="The random share of slides that get two readings."
    )
    test_share: float = Field(default=0.1, ge=0, le=0.5, description="A share of patients.")
    sealed_share: float = Field(
        default=0, ge=0, le=0.4, description="Patients held out to be scored once."
    )
    max_held_out_slides: int = Field(
        default=500, ge=1, le=1_000_000, description="For the test set and the sealed set, each."
    )
    controls_per_flag: float = Field(
        default=0.25, ge=0, le=10, description="Unflagged labels mixed into the review queue."
    )
    show_model_after_answer: bool = False
    allow_self_review: bool = False
    queue_cases_together: bool = Field(
        default=False,
        description="A round queues the rest of a chosen slide's case, and one reader gets it all.",
    )
    launch_next_round: bool = Field(
        default=False, description="Start a round whenever the last one's queue is finished."
    )
    instructions: Paragraph = Field(default="", description="What readers are told.")
