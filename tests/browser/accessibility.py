"""Checking a page with axe."""

from pathlib import Path

AXE = Path(__file__).parents[2] / "frontend/node_modules/axe-core/axe.min.js"

# Half-way through a fade, any text has too little contrast.
_RUN = """async () => {
    const ending = document.getAnimations().filter((each) => each instanceof CSSTransition);
    await Promise.allSettled(ending.map((each) => each.finished));
    return (await axe.run({resultTypes: ["violations"]})).violations;
}"""


def assert_accessible(page):
    """Fails on what axe calls serious or critical."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text(encoding="utf-8"))
    faults = [
        f"{violation['id']}: {node['html'][:200]}\n{node['failureSummary']}"
        for violation in page.evaluate(_RUN)
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
    assert not faults, "\n\n".join(faults)
