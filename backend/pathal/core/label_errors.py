"""What a model can say of how many of its labels are wrong."""

from pydantic import BaseModel, Field

from pathal.core.intervals import Estimate


class LabelErrors(BaseModel):
    rate: Estimate | None = Field(
        description="Of clearly wrong labels. The interval also allows for mistakes on ambiguous "
        "slides. Null where the features cannot judge the labels."
    )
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
            f"The model puts the share of clearly wrong labels at {rate.value:.1%}. The share of "
            f"wrong labels in all lies between {rate.low:.1%} and {rate.high:.1%}: it disagrees "
            f"with {self.opposed:.0%}, and on an ambiguous slide cannot tell whose mistake that is."
        )
        if self.by_patient:
            text += " Most of the clear ones are wrong for a whole patient."
        return text
