import { Group, Textarea } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { useState } from "react";
import { api, client, type Schemas } from "@/api/client";
import { formatPercent } from "@/components/format";
import { Page } from "@/components/Page";
import { FIRST_KEY } from "@/review/answers";
import { type Question, questionsOf, useProject } from "@/shell/context";
import { DialogButton, FormDialog, SMALL } from "../shared/actions";
import { Card, Hint } from "../shared/Card";
import { EstimateFigure, Figure } from "../shared/figures";
import { Form, notifyDone } from "../shared/forms";
import { refresh, useProjectParams } from "../shared/queries";
import { ClassList } from "./ClassList";
import { KINDS, QuestionDialog } from "./QuestionDialog";

type Progress = Schemas["QuestionProgress"];

export function QuestionsPage() {
  const project = useProject();
  const progress = api.useQuery("get", "/api/v1/projects/{name}/questions", {
    params: useProjectParams(),
  }).data?.items;
  return (
    <Page
      title="Questions"
      description="What readers are asked. Readings keep what was said at the time, and labels follow."
      width={900}
      actions={
        <DialogButton leftSection={<IconPlus size={16} />} dialog={<QuestionDialog />}>
          Add a question
        </DialogButton>
      }
    >
      {questionsOf(project).map((question) => (
        <QuestionCard
          key={question.key}
          question={question}
          progress={progress?.find(({ key }) => key === question.key)}
        />
      ))}
      <Instructions key={project.instructions} saved={project.instructions} />
    </Page>
  );
}

function QuestionCard({ question, progress }: { question: Question; progress?: Progress }) {
  const { key, title, kind, subject, required } = question;
  return (
    <Card
      title={title}
      description={`${KINDS[kind]}, for each ${subject}. ${required ? "Required" : "Optional"}. In tables: ${key}.`}
      actions={
        <>
          <DialogButton {...SMALL} dialog={<QuestionDialog question={question} />}>
            Edit
          </DialogButton>
          {key !== FIRST_KEY && (
            <DialogButton {...SMALL} dialog={<Retire question={question} />}>
              Stop asking
            </DialogButton>
          )}
        </>
      }
    >
      {progress && <Figures {...progress} />}
      {question.choices && <ClassList question={question} />}
    </Card>
  );
}

function Figures({ subject, answered, disputed, agreement, number_agreement: numbers }: Progress) {
  const found = agreement ?? numbers;
  const value = agreement?.kappa ?? numbers?.concordance;
  const close = agreement?.exact ?? numbers?.within_tolerance;
  return (
    <Group gap="0.5rem 2.5rem" align="flex-start">
      <Figure name={subject === "case" ? "Cases answered" : "Slides answered"} value={answered} />
      <Figure name="Disputed" value={disputed} />
      {found && close != null && (
        <Figure
          name={numbers ? "Within the tolerance" : "The same answer"}
          value={formatPercent(close)}
          note={`Of ${found.pairs.toLocaleString()} read twice at random`}
        />
      )}
      {found && value != null && (
        <EstimateFigure name={numbers ? "Concordance" : "Kappa"} estimate={{ ...found, value }} />
      )}
    </Group>
  );
}

function Retire({ question }: { question: Question }) {
  const path = { ...useProjectParams().path, key: question.key };
  return (
    <FormDialog
      title={`Stop asking “${question.title}”`}
      action="Stop asking"
      send={() => client.DELETE("/api/v1/projects/{name}/questions/{key}", { params: { path } })}
    >
      <Hint>
        Its column leaves the tables, and its reviews are withdrawn. Its answers and models are
        kept. Add the same question again, named {question.key} in tables, and they count again.
      </Hint>
    </FormDialog>
  );
}

function Instructions({ saved }: { saved: string }) {
  const params = useProjectParams();
  const [instructions, setInstructions] = useState(saved);
  const save = api.useMutation("patch", "/api/v1/projects/{name}/options", {
    onSuccess: () => refresh().then(() => notifyDone("The instructions are saved.")),
  });
  return (
    <Card
      title="Instructions"
      description="Readers open these with the / key, together with the classes' descriptions and pictures."
    >
      <Form
        action="Save the instructions"
        request={save}
        disabled={instructions === saved}
        onSubmit={() => save.mutate({ params, body: { instructions } })}
      >
        <Textarea
          aria-label="Instructions for readers"
          autosize
          minRows={3}
          maxLength={5000}
          value={instructions}
          onChange={(event) => setInstructions(event.currentTarget.value)}
        />
      </Form>
    </Card>
  );
}
