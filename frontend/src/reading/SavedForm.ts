import { Store } from "@/store";

/** What is typed into a form, kept through a reload until it is submitted. */
export class SavedForm<Value extends object> extends Store<Value> {
  private closed = false;
  /** For each change, newest last, the values that it replaced. */
  private readonly replaced: Partial<Value>[];

  constructor(
    private readonly key: string,
    blank: Value,
    private readonly storage: Pick<Storage, "getItem" | "setItem" | "removeItem"> = sessionStorage,
  ) {
    const { replaced = [], ...saved } = JSON.parse(storage.getItem(key) ?? "{}");
    super({ ...blank, ...saved });
    this.replaced = replaced;
  }

  /** A run of changes to the same parts, such as typing, is undone as one. */
  change(part: Partial<Value>, { alone = false } = {}): void {
    const names = Object.keys(part) as (keyof Value)[];
    const before = Object.fromEntries(names.map((name) => [name, this.get()[name]]));
    if (JSON.stringify(before) === JSON.stringify(part)) return;
    const continues = Object.keys(this.replaced.at(-1) ?? {}).join() === names.join();
    if (alone || !continues) this.replaced.push(before as Partial<Value>);
    this.record(part);
  }

  /** For what the user did not do, and so cannot undo. */
  record(part: Partial<Value>): void {
    const value = { ...this.get(), ...part };
    if (!this.closed) {
      this.storage.setItem(this.key, JSON.stringify({ ...value, replaced: this.replaced }));
    }
    this.set(value);
  }

  get canUndo(): boolean {
    return this.replaced.length > 0;
  }

  undo(): void {
    this.record(this.replaced.pop() ?? {});
  }

  /** Hands the form over at most once, however often it is pressed. */
  submit(send: () => void): void {
    if (this.closed) return;
    send();
    this.discard();
  }

  open(): void {
    this.closed = false;
  }

  discard(): void {
    this.closed = true;
    this.storage.removeItem(this.key);
  }
}
