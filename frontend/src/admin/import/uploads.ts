/** Uploads go on while the admin looks at other screens, so they are kept outside React. */

import { signInExpired } from "@/api/client";
import { ApiError, messageOf } from "@/api/errors";
import { Store } from "@/store";

const AT_ONCE = 2;

export interface Upload {
  project: string;
  files: number;
  bytes: number;
  storedFiles: number;
  sentBytes: number;
  failures: { file: File; message: string }[];
  state: "running" | "ended" | "stopped";
  stop: () => void;
}

/** The last batch of files. */
export const upload = new Store<Upload | null>(null);

export function nameOf(file: File): string {
  return file.webkitRelativePath || file.name;
}

export async function uploadFiles(project: string, chosen: File[]): Promise<void> {
  // Folders come with hidden files such as .DS_Store, which nobody means to send.
  const files = chosen.filter((file) => !/(^|\/)\./.test(nameOf(file)));
  const stopping = new AbortController();
  const batch: Upload = {
    project,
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

  async function work() {
    for (const file of waiting) {
      let sent = 0;
      try {
        await send(project, file, stopping.signal, (bytes) => {
          batch.sentBytes += bytes - sent;
          sent = bytes;
          publish();
        });
        batch.storedFiles += 1;
      } catch (error) {
        if (stopping.signal.aborted) return;
        batch.failures.push({ file, message: messageOf(error) });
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
}

/** XMLHttpRequest, because fetch does not tell how much of a body has gone. */
async function send(
  project: string,
  file: File,
  signal: AbortSignal,
  onSent: (bytes: number) => void,
) {
  signal.throwIfAborted();
  const request = new XMLHttpRequest();
  const abort = () => request.abort();
  signal.addEventListener("abort", abort);
  request.upload.onprogress = (event) => onSent(event.loaded);
  request.open("POST", `/api/v1/projects/${encodeURIComponent(project)}/uploads`);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.setRequestHeader("X-File-Name", encodeURIComponent(nameOf(file)));
  await new Promise((ended) => {
    request.onloadend = ended;
    request.send(file);
  });
  signal.removeEventListener("abort", abort);

  const { status } = request;
  if (status === 401) signInExpired.set(true);
  if (status === 0) throw ApiError.unreachable();
  if (status >= 400) throw await ApiError.from(new Response(request.responseText, { status }));
}
