import { client } from "@/api/client";
import { ApiError } from "@/api/errors";
import type { Deliver } from "./Outbox";

/** A connection can die without a word. */
const PATIENCE_MS = 15_000;

export const deliverAs =
  (author: number): Deliver =>
  async (letter, supersedes) => {
    const { id, slide_id } = letter.assignment;
    const call = {
      params: { path: { assignment_id: id }, header: { "x-author": author } },
      signal: AbortSignal.timeout(PATIENCE_MS),
    };
    const { data } =
      letter.kind === "verdict"
        ? await client.POST("/api/v1/assignments/{assignment_id}/verdict", {
            ...call,
            body: { ...letter.body, slide_id, supersedes },
          })
        : await client.POST("/api/v1/assignments/{assignment_id}/reading", {
            ...call,
            body: { ...letter.body, slide_id, supersedes },
          });
    if (!data) throw ApiError.unreachable();
    return data.id;
  };
