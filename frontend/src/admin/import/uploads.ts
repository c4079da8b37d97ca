/** Uploads go on while the admin looks at other screens, so they are kept outside React. */

import { type Schemas, signInExpired } from "@/api/client";
import { ApiError, messageOf } from "@/api/errors";
import { Store } from "@/store";

const AT_ONCE = 2;

export interface Destination {
  project: string;
  prediction?: string | undefined;
  /** Different files that have the same names. */
  replace?: boolean;
}

export interface Upload extends Destination {
  files: number;
  bytes: number;
  storedFiles: number;
  sentBytes: number;
  failures: { file: File; message: string; nameIsTaken: boolean }[];
  state: "running" | "ended" | "stopped";
  stop: () => void;
}

/** The last batch of files. */
export const upload = new Store<Upload | null>(null);

export function nameOf(file: File): string {
  return file.webkitRelativePath || file.name;
}

/** Gives the folder that they went to, if any arrived. */
export async function uploadFiles(to: Destination, chosen: File[]): Promise<string | undefined> {
  // Folders come with hidden files such as .DS_Store, which nobody means to send.
  const files = chosen.filter((file) => !/(^|\/)\./.test(nameOf(file)));
  const stopping = new AbortController();
  const batch: Upload = {
    ...to,
    files: files.length,
    bytes: files.reduce((sum, file) => sum + file.size, 0),
    storedFiles: 0,
    sentBytes: 0,
    failures: [],
    state: "running",
    stop: () => stopping.abort(),
  };
  const publish = () => upload.set({ ...batch });
  const waiting = files.values();
  let folder: string | undefined;

  async function work() {
    for (const file of waiting) {
      let sent = 0;
      try {
        const stored = await send(to, file, stopping.signal, (bytes) => {
          batch.sentBytes += bytes - sent;
          sent = bytes;
          publish();
        });
        folder = stored.folder;
        batch.storedFiles += 1;
      } catch (error) {
        if (stopping.signal.aborted) return;
        const nameIsTaken = error instanceof ApiError && error.status === 409;
        batch.failures.push({ file, message: messageOf(error), nameIsTaken });
      }
      publish();
    }
  }

  const askBeforeLeaving = (event: Event) => event.preventDefault();
  window.addEventListener("beforeunload", askBeforeLeaving);
  publish();
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  window.removeEventListener("beforeunload", askBeforeLeaving);
  batch.state = stopping.signal.aborted ? "stopped" : "ended";
  publish();
  return folder;
}

/** XMLHttpRequest, because fetch does not tell how much of a body has gone. */
export async function send(
  { project, prediction, replace }: Destination,
  file: File,
  signal: AbortSignal,
  onSent: (bytes: number) => void,
  name = nameOf(file),
): Promise<Schemas["Upload"]> {
  signal.throwIfAborted();
  const request = new XMLHttpRequest();
  const abort = () => request.abort();
  signal.addEventListener("abort", abort);
  request.upload.onprogress = (event) => onSent(event.loaded);
  const address = new URL(`/api/v1/projects/${encodeURIComponent(project)}/uploads`, location.href);
  if (prediction) address.searchParams.set("prediction", prediction);
  if (replace) address.searchParams.set("replace", "true");
  request.open("POST", address);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.setRequestHeader("X-File-Name", encodeURIComponent(name));
  await new Promise((ended) => {
    request.onloadend = ended;
    request.send(file);
  });
  signal.removeEventListener("abort", abort);

  const { status } = request;
  if (status === 401) signInExpired.set(true);
  if (status === 0) throw ApiError.unreachable();
  if (status >= 400) throw await ApiError.from(new Response(request.responseText, { status }));
  return JSON.parse(request.responseText);
}
