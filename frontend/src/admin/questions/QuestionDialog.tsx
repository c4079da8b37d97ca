import { Checkbox, SimpleGrid, TextInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useState } from "react";
import { client, type Schemas } from "@/api/client";
import { FIRST_KEY } from "@/review/answers";
import type { Question } from "@/shell/context";
import { FormDialog } from "../shared/actions";
import { Choice, NumberField } from "../shared/fields";
import { useProjectParams } from "../shared/queries";

export const KINDS = { class: "A class", flag: "Yes or no", number: "A number", text: "Text" };

type Terms = Required<Schemas["QuestionTerms"]>;

const NO_LIMITS = { unit: null, minimum: null, maximum: null, tolerance: null };

function keyFor(title: string): string {
  const words = title.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  return (words.match(/[a-z][a-z0-9]*|(?<=[a-z].*)\d+/g) ?? []).join("_").slice(0, 40);
}

/** Without `question`, it adds one. */
export function QuestionDialog({ question }: { question?: Question }) {
  const { path } = useProjectParams();
  const { title, required, unit, minimum, maximum, tolerance } = question ?? {
    title: "",
    required: false,
    ...NO_LIMITS,
  };
  const [terms, change] = useSetState<Terms>({
    title,
    required,
    unit,
    minimum,
    maximum,
    tolerance,
  });
  const [{ kind, subject, labels, ordinal }, define] = useSetState({
    kind: question?.kind ?? "class",
    subject: question?.subject ?? "slide",
    labels: "",
    ordinal: false,
  });
  const [ownKey, setKey] = useState<string>();
  const key = ownKey ?? keyFor(terms.title);

  function send(): Promise<{ data?: unknown }> {
    const body = kind === "number" ? terms : { ...terms, ...NO_LIMITS };
    const classes = kind === "class" && { labels, ordinal };
    if (question) {
      const params = { path: { ...path, key: question.key } };
      return client.PUT("/api/v1/projects/{name}/questions/{key}", { params, body });
    }
    const added = { ...body, key, kind, subject, ...classes };
    return client.POST("/api/v1/projects/{name}/questions", { params: { path }, body: added });
  }

  return (
    <FormDialog
      title={question ? `Edit “${title}”` : "Add a question"}
      action={question ? "Save" : "Add the question"}
      size="lg"
      send={send}
    >
      <TextInput
        label="Title"
        required
        data-autofocus
        value={terms.title}
        onChange={(event) => change({ title: event.currentTarget.value })}
      />
      {!question && (
        <SimpleGrid cols={{ base: 1, xs: 3 }}>
          <Choice label="Answer" words={KINDS} value={kind} onChange={(kind) => define({ kind })} />
          <Choice
            label="Asked of"
            words={{ slide: "Each slide", case: "Each case" }}
            value={subject}
            onChange={(subject) => define({ subject })}
          />
          <TextInput
            label="Name in tables"
            required
            pattern="[a-z][a-z0-9_]{0,39}"
            title="Lower-case letters, digits and _"
            value={key}
            onChange={(event) => setKey(event.currentTarget.value)}
          />
        </SimpleGrid>
      )}
      {!question && kind === "class" && (
        <>
          <TextInput
            label="Classes"
            description="With commas between them, or isup."
            required
            value={labels}
            onChange={(event) => define({ labels: event.currentTarget.value })}
          />
          <Checkbox
            label="They are grades, lowest first"
            checked={ordinal}
            onChange={() => define({ ordinal: !ordinal })}
          />
        </>
      )}
      {kind === "number" && <Limits terms={terms} onChange={change} />}
      {question?.key !== FIRST_KEY && (
        <Checkbox
          label="Required with every grade"
          checked={terms.required}
          onChange={() => change({ required: !terms.required })}
        />
      )}
    </FormDialog>
  );
}

function Limits({ terms, onChange }: { terms: Terms; onChange: (more: Partial<Terms>) => void }) {
  const limit = (name: "minimum" | "maximum" | "tolerance") => ({
    optional: true,
    step: "any",
    value: terms[name],
    onChange: (value: number) => onChange({ [name]: value }),
  });
  return (
    <>
      <SimpleGrid cols={{ base: 1, xs: 3 }}>
        <TextInput
          label="Unit"
          value={terms.unit ?? ""}
          onChange={(event) => onChange({ unit: event.currentTarget.value || null })}
        />
        <NumberField label="Least" {...limit("minimum")} />
        <NumberField label="Most" {...limit("maximum")} />
      </SimpleGrid>
      <NumberField
        label="Tolerance"
        description="Readers who are further apart go to review. Otherwise their mean stands."
        placeholder="A fifth of the larger number"
        min={0}
        {...limit("tolerance")}
      />
    </>
  );
}
