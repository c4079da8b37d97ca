from pydantic import Field, computed_field

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.labels import GRADE_GROUPS, ClassTitles, LabelScheme, class_titles
from pathal.core.project_options import OptionalField, ProjectOptions, Ranges, ranges_by_label
from pathal.core.schemas import Input, Line, Output, Paragraph
from pathal.platform.models.projects import Role


class NewProject(Input):
    name: Line
    labels: Paragraph = Field(description="`isup`, or class names separated by commas.")
    ordinal: bool = Field(default=False, description="The classes are grades, lowest first.")
    options: ProjectOptions = Field(default_factory=ProjectOptions)
    encoding: EncodingSpec = Field(default_factory=EncodingSpec)


class ProjectView(Output):
    """What every member may know."""

    name: str
    role: Role
    scheme: LabelScheme
    fields: list[OptionalField]
    show_model_after_answer: bool

    @computed_field(description="For each class.")
    def titles(self) -> dict[str, ClassTitles]:
        return {label: class_titles(self.scheme, label) for label in self.scheme.classes}

    @computed_field(description="The class of each Gleason score. Empty unless the scheme is ISUP.")
    def gleason_scores(self) -> dict[str, str]:
        scores = sorted(GRADE_GROUPS) if self.scheme.kind == "isup" else []
        return {score: self.scheme.classes[GRADE_GROUPS[score]] for score in scores}

    @computed_field(description="For a label, the lowest and highest value of some fields.")
    def field_ranges(self) -> dict[str, Ranges]:
        return ranges_by_label(self.scheme)


class ProjectSettings(Output):
    options: ProjectOptions
    encoding: EncodingSpec | None = Field(description="Null if the features were imported.")
