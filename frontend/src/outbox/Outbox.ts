import type { Schemas } from "@/api/client";
import { ApiError, isPassing, messageOf, type Rival, statusOf } from "@/api/errors";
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

interface Fate {
  /** The id that the server gave the reading or verdict. */
  receipt?: number;
  /** Why the server will not take it. */
  refusal?: string;
  /** What it would replace. If it is sent again, it does. */
  rival?: Rival;
  /** Sending it again would only be refused again. */
  hopeless?: boolean;
}

export type Letter = Message & Fate & { id: number };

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
  private signedIn = true;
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
    const outdated = (letter: Letter) => letter.refusal && compete(letter, message);
    this.write([...letters.filter((letter) => !outdated(letter)), { ...message, id }]);
    this.send();
  }

  retry(id: number): void {
    this.amend(id, { refusal: undefined });
    this.send();
  }

  /** While someone else is signed in, the letters only wait. */
  setSignedIn(signedIn: boolean): void {
    this.signedIn = signedIn;
    this.send();
  }

  discard(...ids: number[]): void {
    this.write(this.read().filter((letter) => !ids.includes(letter.id)));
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
    while (this.signedIn && !stalled) {
      const letter = this.read().find(isWaiting);
      if (!letter) break;
      try {
        this.amend(letter.id, { receipt: await this.deliver(letter, this.superseded(letter)) });
      } catch (error) {
        stalled = isWorthRepeating(error);
        if (!stalled) this.refuse(letter, error);
      }
    }
    this.sending = false;
    this.stalled.set(stalled);
    if (stalled) this.retryTimer = setTimeout(this.send, RETRY_MS);
  }

  /** An undo or a correction may be written before the answer that it replaces has an id. */
  private superseded(letter: Letter): number | undefined {
    const named = letter.rival?.supersedes ?? letter.body.supersedes;
    if (!named && !isUndo(letter)) return undefined;
    const earlier = this.read().filter((other) => other.id < letter.id && compete(other, letter));
    return Math.max(named ?? 0, ...earlier.map(({ receipt }) => receipt ?? 0)) || undefined;
  }

  private refuse(letter: Letter, error: unknown): void {
    const later = this.read().filter((other) => other.id > letter.id && compete(other, letter));
    const rival = error instanceof ApiError ? error.rival : undefined;
    const hopeless = !rival && [409, 422].includes(statusOf(error) ?? 0);
    // Its author has moved on, and an undo of it must not hit the answer that stands instead.
    if (later[0]) this.discard(letter.id, ...(isUndo(later[0]) ? [later[0].id] : []));
    else this.amend(letter.id, { refusal: messageOf(error), rival, hopeless });
  }

  private amend(id: number, change: Fate): void {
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

/** Whether the later of the two takes the other's place. */
function compete(one: Letter, other: Message): boolean {
  return isFor(one, other.assignment) && (one.kind === "verdict") === (other.kind === "verdict");
}

/** None while the last letter is refused: its author would mean that one, and hit another. */
export function lastToUndo(letters: Letter[]): Letter | undefined {
  return letters.at(-1)?.refusal ? undefined : standing(letters).at(-1);
}

/** The letters that nothing later has replaced or undone, oldest first. */
export function standing(letters: Letter[]): Letter[] {
  const accepted = letters.filter((letter) => !letter.refusal);
  return accepted.filter(
    (letter) =>
      !isUndo(letter) && letter === accepted.findLast((other) => isFor(other, letter.assignment)),
  );
}
