import type { Schemas } from "@/api/client";
import { isPassing, messageOf, statusOf } from "@/api/errors";
import { Store } from "@/store";

/** A slide leased to this user. */
export interface Assignment {
  id: number;
  slide_id: string;
}

export type Message = { project: string; assignment: Assignment; summary: string } & (
  | { kind: "grade" | "blind-grade" | "correction"; body: Schemas["Answer"] }
  | { kind: "verdict"; body: Schemas["NewVerdict"] }
);

export type Letter = Message & {
  id: number;
  /** The id that the server gave the reading or verdict. */
  receipt?: number;
  /** Why the server will not take it. */
  refusal?: string;
};

export type Deliver = (letter: Letter, supersedes?: number | null) => Promise<number>;

const DELIVERED_KEPT = 20;
const RETRY_MS = 3000;

/**
 * One user's answers, written to storage first and then sent in order until the server has them.
 * The server takes a repeat as the same answer, so sending twice is harmless. The last few
 * delivered letters are kept for undo.
 */
export class Outbox {
  readonly letters: Store<Letter[]>;
  /** Whether the last try got no answer. */
  readonly stalled = new Store(false);
  private sending = false;
  private retryTimer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly storage: Pick<Storage, "getItem" | "setItem">,
    private readonly key: string,
    private readonly deliver: Deliver,
  ) {
    this.letters = new Store(this.read());
  }

  post(message: Message): void {
    const letters = this.read();
    const id = Math.max(Date.now(), (letters.at(-1)?.id ?? 0) + 1);
    const outdated = (letter: Letter) => letter.refusal && isFor(letter, message.assignment);
    this.write([...letters.filter((letter) => !outdated(letter)), { ...message, id }]);
    this.send();
  }

  retry(id: number): void {
    this.amend(id, { refusal: undefined });
    this.send();
  }

  discard(id: number): void {
    this.write(this.read().filter((letter) => letter.id !== id));
  }

  forgetDelivered(): void {
    const letters = this.read();
    // A waiting undo still needs the receipt of what it undoes.
    if (!letters.some(isWaiting)) this.write(letters.filter((letter) => letter.refusal));
  }

  /** Takes in what another tab has written. */
  reload = (): void => this.letters.set(this.read());

  /** Resolves once nothing waits, so that what the server says next reflects every answer. */
  drained(): Promise<void> {
    return new Promise((resolve) => {
      const check = () => {
        if (this.letters.get().some(isWaiting)) return;
        unsubscribe();
        resolve();
      };
      const unsubscribe = this.letters.subscribe(check);
      check();
    });
  }

  send = (): void => {
    if (this.sending) return;
    this.sending = true;
    clearTimeout(this.retryTimer);
    // Two tabs must not interleave. Pages served over plain HTTP have no locks.
    const locks = globalThis.navigator?.locks;
    void (locks ? locks.request(this.key, () => this.sendAll()) : this.sendAll());
  };

  private async sendAll(): Promise<void> {
    let stalled = false;
    while (!stalled) {
      const letter = this.read().find(isWaiting);
      if (!letter) break;
      try {
        this.amend(letter.id, { receipt: await this.deliver(letter, this.superseded(letter)) });
      } catch (error) {
        stalled = isWorthRepeating(error);
        if (!stalled) this.amend(letter.id, { refusal: messageOf(error) });
      }
    }
    this.sending = false;
    this.stalled.set(stalled);
    if (stalled) this.retryTimer = setTimeout(this.send, RETRY_MS);
  }

  /** An undo may be written before the answer that it undoes has an id. */
  private superseded(letter: Letter): number | null | undefined {
    if (!isUndo(letter)) return letter.body.supersedes;
    return this.read().findLast((other) => other.id < letter.id && isFor(other, letter.assignment))
      ?.receipt;
  }

  private amend(id: number, change: Pick<Letter, "receipt" | "refusal">): void {
    this.write(this.read().map((letter) => (letter.id === id ? { ...letter, ...change } : letter)));
  }

  private read(): Letter[] {
    return JSON.parse(this.storage.getItem(this.key) ?? "[]");
  }

  private write(letters: Letter[]): void {
    const stale = letters.some(isWaiting)
      ? []
      : letters.filter((letter) => letter.receipt).slice(0, -DELIVERED_KEPT);
    const kept = letters.filter((letter) => !stale.includes(letter));
    this.storage.setItem(this.key, JSON.stringify(kept));
    this.letters.set(kept);
  }
}

/** A letter that crashes the server is set aside, or it would hold up all the others for good. */
function isWorthRepeating(error: unknown): boolean {
  const status = statusOf(error);
  return status === 401 || (status !== 500 && isPassing(error));
}

export function isWaiting(letter: Letter): boolean {
  return !letter.receipt && !letter.refusal;
}

export function isUndo(letter: Letter): boolean {
  return letter.kind !== "verdict" && letter.body.outcome === "withdrawn";
}

/** The slide is compared too, because a restored database gives out the same ids again. */
export function isFor({ assignment }: Letter, { id, slide_id }: Assignment): boolean {
  return assignment.id === id && assignment.slide_id === slide_id;
}

/** The letters that nothing later has replaced or undone, oldest first. */
export function standing(letters: Letter[]): Letter[] {
  const accepted = letters.filter((letter) => !letter.refusal);
  return accepted.filter(
    (letter) =>
      !isUndo(letter) && letter === accepted.findLast((other) => isFor(other, letter.assignment)),
  );
}
