from datetime import datetime
from typing import Self

from pydantic import Field, computed_field

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.project_options import ProjectOptions
from pathal.core.questions import MAX_FURTHER_QUESTIONS, NewQuestion, Ranges, ranges_by_label
from pathal.core.round_settings import LEARNERS, STRATEGIES, Learner, RoundSettings, Strategy
from pathal.core.schemas import Input, Line, Output, Paragraph
from pathal.platform.models.projects import Project, Role
from pathal.study.questions.asked import as_asked, questions_of, version_of
from pathal.study.questions.schemas import ClassesView, QuestionView
from pathal.study.samples.schemas import NewSpotCheck, NewStudy


class Options(ProjectOptions):
    fields: list[NewQuestion] = Field(
        default=[],
        max_length=MAX_FURTHER_QUESTIONS,
        description="All the questions after the first. One that is left out is no longer asked.",
    )

    @property
    def further_questions(self) -> list[NewQuestion] | None:
        return self.fields if "fields" in self.model_fields_set else None

    @property
    def without_questions(self) -> ProjectOptions:
        return ProjectOptions(**self.model_dump(exclude={"fields"}, exclude_unset=True))


class NewProject(Input):
    name: Line
    labels: Paragraph = Field(description="`isup`, or class names separated by commas.")
    ordinal: bool = Field(default=False, description="The classes are grades, lowest first.")
    options: Options = Field(default_factory=Options)
    encoding: EncodingSpec = Field(default_factory=EncodingSpec)


class ProjectView(ClassesView):
    """What every member may know. `scheme` is the first question's."""

    name: str
    role: Role
    first_question: QuestionView
    fields: list[QuestionView] = Field(description="The further questions.")
    instructions: str
    questions_version: str
    show_model_after_answer: bool
    archived_at: datetime | None

    @computed_field(description="For a label, the lowest and highest value of some fields.")
    def field_ranges(self) -> dict[str, Ranges]:
        return ranges_by_label(self.scheme)

    @classmethod
    def of(cls, project: Project, role: Role) -> Self:
        questions = questions_of(project)
        first, *further = map(QuestionView.of, questions)
        return cls(
            name=project.name,
            role=role,
            scheme=questions[0].scheme,
            first_question=first,
            fields=further,
            instructions=project.options.instructions,
            questions_version=version_of(project, questions),
            show_model_after_answer=project.options.show_model_after_answer,
            archived_at=project.archived_at,
        )


class ProjectSettings(Output):
    options: Options
    encoding: EncodingSpec | None = Field(description="Null if the features were imported.")

    @classmethod
    def of(cls, project: Project) -> Self:
        further = [as_asked(question) for question in questions_of(project)[1:]]
        return cls(
            options=Options(**dict(project.options), fields=further), encoding=project.encoding
        )


class Defaults(Output):
    """What the server takes when a request leaves something out. Forms start from it."""

    options: ProjectOptions = ProjectOptions()
    round: RoundSettings = RoundSettings()
    strategies: dict[str, Strategy] = STRATEGIES
    learners: dict[str, Learner] = LEARNERS
    reader_study: NewStudy = NewStudy()
    spot_check: NewSpotCheck = NewSpotCheck()
