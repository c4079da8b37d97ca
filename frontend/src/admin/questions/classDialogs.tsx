import {
  Button,
  CloseButton,
  FileButton,
  Group,
  Image,
  Stack,
  Text,
  Textarea,
  TextInput,
} from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useRef, useState } from "react";
import { api, client, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { className } from "@/components/labels";
import { ErrorAlert } from "@/components/states";
import { examplePath } from "@/reading/Guide";
import { type Question, useProject } from "@/shell/context";
import { FormDialog } from "../shared/actions";
import { Hint } from "../shared/Card";
import { Choice } from "../shared/fields";
import { notifyDone } from "../shared/forms";
import { refresh, useProjectParams } from "../shared/queries";

export type Class = Schemas["ClassView"];

interface ClassProps {
  question: Question;
  chosen: Class;
}

const NAME = { label: "Name", required: true, maxLength: 80 };
const DESCRIPTION = {
  label: "Description, for readers",
  autosize: true,
  minRows: 2,
  maxLength: 5000,
};

export function hasFixedClasses({ kind, choices }: Question): boolean {
  return kind === "flag" || choices?.scheme.kind === "isup";
}

function useClassParams({ id }: Class) {
  return { path: { ...useProjectParams().path, class_id: id } };
}

export function AddClass({ question }: Omit<ClassProps, "chosen">) {
  const path = { ...useProjectParams().path, key: question.key };
  const [{ before, ...words }, change] = useSetState({ name: "", description: "", before: "" });
  const body = { ...words, before: Number(before) || null };
  const places = question.classes.map(({ id, name }) => [id, `Before ${name}`]);
  return (
    <FormDialog
      title="Add a class"
      action="Add the class"
      send={() =>
        client.POST("/api/v1/projects/{name}/questions/{key}/classes", { params: { path }, body })
      }
    >
      <Hint>
        No label changes. To move slides into it, have the class that holds them read again.
      </Hint>
      <TextInput
        {...NAME}
        data-autofocus
        value={words.name}
        onChange={(event) => change({ name: event.currentTarget.value })}
      />
      <Choice<string>
        label="Place"
        words={{ ...Object.fromEntries(places), "": "Last" }}
        value={before}
        onChange={(id) => change({ before: id })}
      />
      <Textarea
        {...DESCRIPTION}
        value={words.description}
        onChange={(event) => change({ description: event.currentTarget.value })}
      />
    </FormDialog>
  );
}

export function EditClass({ question, chosen }: ClassProps) {
  const params = useClassParams(chosen);
  // Only what was touched is sent, so that another admin's change is not undone.
  const [body, change] = useSetState<Schemas["ClassChange"]>({});
  return (
    <FormDialog
      title={`Edit ${className(useProject().scheme, chosen.name)}`}
      action="Save"
      size="lg"
      send={() => client.PATCH("/api/v1/projects/{name}/classes/{class_id}", { params, body })}
    >
      {!hasFixedClasses(question) && (
        <TextInput
          {...NAME}
          value={body.name ?? chosen.name}
          onChange={(event) => change({ name: event.currentTarget.value })}
        />
      )}
      <Textarea
        {...DESCRIPTION}
        value={body.description ?? chosen.description}
        onChange={(event) => change({ description: event.currentTarget.value })}
      />
      <Examples chosen={chosen} />
    </FormDialog>
  );
}

function Examples({ chosen }: { chosen: Class }) {
  const { path } = useClassParams(chosen);
  const [caption, setCaption] = useState("");
  const forgetFile = useRef<() => void>(null);
  const add = api.useMutation("post", "/api/v1/projects/{name}/classes/{class_id}/examples", {
    onSuccess: () => refresh().then(() => setCaption("")),
    onSettled: () => forgetFile.current?.(),
  });
  const remove = api.useMutation("delete", "/api/v1/projects/{name}/examples/{example_id}", {
    onSettled: refresh,
  });
  const send = (file: File) =>
    add.mutate({
      params: { path, query: { caption } },
      headers: { "Content-Type": "application/octet-stream" },
      body: "",
      bodySerializer: () => file,
    });
  return (
    <Stack gap="xs">
      <Group gap="xs" align="flex-start">
        {chosen.examples.map((example, at) => (
          <Stack key={example.id} gap={2} w={130}>
            <Image src={examplePath(path.name, example)} alt="" h={96} fit="contain" bg="gray.1" />
            <Group gap={2} wrap="nowrap" justify="space-between">
              <Text size="xs" truncate>
                {example.caption}
              </Text>
              <CloseButton
                size="sm"
                aria-label={`Remove picture ${at + 1}`}
                onClick={() =>
                  remove.mutate({ params: { path: { ...path, example_id: example.id } } })
                }
              />
            </Group>
          </Stack>
        ))}
      </Group>
      <Group gap="xs" align="flex-end">
        <TextInput
          label="Caption of the next picture"
          description="Pictures are saved at once. Use none from slides that are still to be read blind."
          flex={1}
          maxLength={1000}
          value={caption}
          onChange={(event) => setCaption(event.currentTarget.value)}
        />
        <FileButton
          accept="image/jpeg,image/png,image/bmp,image/webp"
          resetRef={forgetFile}
          onChange={(file) => file && send(file)}
        >
          {(opener) => (
            <Button {...opener} variant="default" loading={add.isPending}>
              Add a picture
            </Button>
          )}
        </FileButton>
      </Group>
      <ErrorAlert error={add.error ?? remove.error} />
    </Stack>
  );
}

export function MergeClass({ question, chosen }: ClassProps) {
  const params = useClassParams(chosen);
  const others = question.classes.filter(({ id }) => id !== chosen.id);
  const [into, setInto] = useState("");
  return (
    <FormDialog
      title={`Merge ${chosen.name}`}
      action="Merge"
      disabled={!into}
      send={() =>
        client.POST("/api/v1/projects/{name}/classes/{class_id}/merge", {
          params,
          body: { into: Number(into) },
        })
      }
    >
      <Hint>
        Its slides take the other class, and disputes between the two end. Readings keep their
        words, so this can be undone. Earlier rounds and models keep both classes.
      </Hint>
      <Choice<string>
        label="Into"
        words={{
          ...Object.fromEntries(others.map(({ id, name }) => [id, name])),
          "": "Choose a class",
        }}
        value={into}
        onChange={setInto}
      />
    </FormDialog>
  );
}

export function ReadAgain({ chosen }: ClassProps) {
  const params = useClassParams(chosen);
  const name = className(useProject().scheme, chosen.name);
  return (
    <FormDialog
      title={`Have ${name} read again`}
      action="Queue its slides"
      drastic
      send={() => client.POST("/api/v1/projects/{name}/classes/{class_id}/read-again", { params })}
      onDone={({ slides }) => notifyDone(`${counted(slides, "slide")} queued.`)}
    >
      <Hint>
        This is how a class is split, so add the new classes first. Every slide that has {name} is
        queued, and has no answer to this question until it is read. Its earlier answers and
        verdicts stay on record, but never count again.
      </Hint>
    </FormDialog>
  );
}
