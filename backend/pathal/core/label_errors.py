"""What a model can say of how many of its labels are wrong."""

from pydantic import BaseModel, Field

from pathal.core.intervals import Estimate


class LabelErrors(BaseModel):
    rate: Estimate | None = Field(description="Null where the features cannot judge the labels.")
    by_patient: bool = Field(description="Whether most wrong labels come a patient at a time.")
    opposed: float = Field(description="The share for which other slides point to another class.")

    def describe(self) -> str:
        if (rate := self.rate) is None:
            return (
                "The model cannot judge how many labels are wrong: with these features and labels "
                "it tells the classes apart too poorly. Its order of doubt may still help, but it "
                "vouches for no label. To get a rate, have a random sample read again."
            )
        text = (
            f"The model puts the share of wrong labels at {rate.value:.1%} "
            f"(95% interval {rate.low:.1%} to {rate.high:.1%}). "
            "That leaves out mistakes that gather on ambiguous slides, which it cannot tell from "
            f"its own: it disagrees with {self.opposed:.0%} of the labels."
        )
        if self.by_patient:
            text += " Most are wrong for a whole patient, so check where the labels were joined."
        return text
