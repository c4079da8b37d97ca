from pathal.core.evaluation.groups import SCANNER, SITE
from pathal.core.evaluation.schemas import Breakdown, Scores
from pathal.reports.wording import shown


def warning_about(part: Breakdown, whole: Scores, where: str, who: str = "the model") -> str:
    """For a breakdown that is confounded."""
    is_place = part.column in (SITE, SCANNER)
    name = f"the {part.column.lower()}" if is_place else f"'{part.column}'"
    within = (
        f"but {shown(part.auroc_within)} between slides of the same group"
        if part.auroc_within
        else "but no group has both kinds of slide, so nothing shows that it knows more"
    )
    return (
        f"The model may have learnt {name} rather than the diagnosis. {where}, {name} alone gives "
        f"an AUROC of {shown(part.alone.auroc)}. Overall {who} has {shown(whole.auroc)}, {within}."
        f"{'' if is_place else ' This is harmless if the column follows from the diagnosis.'}"
    )
