/** Buttons and dialogs that change something on the server, and then fetch every figure again. */

import { Button, type ButtonProps, Modal, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { createContext, type ReactNode, use, useState } from "react";
import { notifyError } from "@/components/states";
import { Form, type FormProps } from "./forms";
import { refresh } from "./queries";

/** How a button looks in a card, and in a table's row. */
export const SMALL = { variant: "default", size: "xs" };
export const ROW = { variant: "subtle", size: "compact-xs" };

interface Change<Result> {
  send: () => Promise<{ data?: Result }>;
  onDone?: (result: NoInfer<Result>) => void;
}

export function ActionButton<Result>({ send, onDone, ...button }: Change<Result> & ButtonProps) {
  const change = useMutation({
    mutationFn: send,
    onSuccess: ({ data }) => onDone?.(data as Result),
    onError: notifyError,
    // Also after a refusal, which often means that someone else came first.
    onSettled: refresh,
  });
  return (
    <Button {...SMALL} loading={change.isPending} onClick={() => change.mutate()} {...button} />
  );
}

const CloseDialog = createContext(() => {});

/** Its dialog is rendered only while it is open, so that it always starts afresh. */
export function DialogButton({ dialog, ...button }: ButtonProps & { dialog: ReactNode }) {
  const [opened, { open, close }] = useDisclosure();
  return (
    <>
      <Button {...button} onClick={open} />
      {opened && <CloseDialog value={close}>{dialog}</CloseDialog>}
    </>
  );
}

interface DialogProps extends Omit<FormProps, "otherButton" | "sticky"> {
  title: string;
  size?: "lg" | "xl";
  onClose: () => void;
}

/** A close button would take the focus, and Enter would then throw the form away. */
export function Dialog({ title, size, onClose, ...form }: DialogProps) {
  const cancel = (
    <Button variant="default" onClick={onClose}>
      Cancel
    </Button>
  );
  return (
    <Modal opened {...{ title, size, onClose }} closeOnClickOutside={false} withCloseButton={false}>
      <Form {...form} otherButton={cancel} />
    </Modal>
  );
}

interface FormDialogProps<Result>
  extends Change<Result>,
    Omit<DialogProps, "request" | "onSubmit" | "onClose"> {
  /** Needless under a `DialogButton`. */
  onClose?: () => void;
  /** For what cannot be undone: the word that has to be typed first. */
  confirmBy?: string;
}

export function FormDialog<Result>(props: FormDialogProps<Result>) {
  const closeOwn = use(CloseDialog);
  const { send, onDone, onClose = closeOwn, confirmBy, children, ...dialog } = props;
  const [typed, setTyped] = useState("");
  const change = useMutation({
    mutationFn: send,
    async onSuccess({ data }) {
      await refresh();
      onClose();
      onDone?.(data as Result);
    },
  });
  const guard = confirmBy !== undefined && { drastic: true, disabled: typed.trim() !== confirmBy };
  return (
    <Dialog {...dialog} {...guard} request={change} onSubmit={change.mutate} onClose={onClose}>
      {children}
      {guard && (
        <TextInput
          label={`Type ${confirmBy} to confirm`}
          autoComplete="off"
          value={typed}
          onChange={(event) => setTyped(event.currentTarget.value)}
        />
      )}
    </Dialog>
  );
}
