from typing import Self

from pydantic import Field, computed_field

from pathal.core.labels import GRADE_GROUPS, ClassTitles, LabelScheme, class_titles
from pathal.core.questions import Kind, Subject
from pathal.core.schemas import Output
from pathal.study.models.questions import Question


class ClassesView(Output):
    scheme: LabelScheme

    @computed_field(description="For each class.")
    def titles(self) -> dict[str, ClassTitles]:
        return {label: class_titles(self.scheme, label) for label in self.scheme.classes}

    @computed_field(description="The class of each Gleason score. Empty unless the scheme is ISUP.")
    def gleason_scores(self) -> dict[str, str]:
        scores = sorted(GRADE_GROUPS) if self.scheme.kind == "isup" else []
        return {score: self.scheme.classes[GRADE_GROUPS[score]] for score in scores}


class ExampleView(Output):
    id: int
    caption: str


class ClassView(Output):
    id: int
    name: str
    description: str
    examples: list[ExampleView]
    merged_into_id: int | None


class QuestionView(Output):
    key: str
    title: str
    kind: Kind
    subject: Subject
    required: bool
    unit: str | None
    minimum: float | None
    maximum: float | None
    tolerance: float | None
    classes: list[ClassView] = Field(description="In order. A flag has `no` and `yes`.")
    merged: list[ClassView] = Field(description="Those that have become part of another.")
    choices: ClassesView | None = Field(default=None, description="Null for a number or a text.")

    @classmethod
    def of(cls, question: Question) -> Self:
        view = cls.model_validate(question)
        view.choices = ClassesView(scheme=question.scheme) if question.scheme_kind else None
        return view
