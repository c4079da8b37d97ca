/** The answer that stands where another was sent: the id that replaces it, and its words. */
export interface Rival {
  supersedes: number;
  standing: string;
}

export class ApiError extends Error {
  /** `status` is 0 when no answer came. */
  constructor(
    message: string,
    readonly status: number,
    readonly rival?: Rival,
  ) {
    super(message);
  }

  static unreachable(): ApiError {
    return new ApiError("The server cannot be reached. Check your connection.", 0);
  }

  /** A proxy's error page is not a problem document, so the status has to speak for it. */
  static async from(response: Response): Promise<ApiError> {
    const problem: { detail?: string } & Partial<Rival> = await response.json().catch(() => ({}));
    const message = problem.detail ?? `The server answered with error ${response.status}.`;
    const { supersedes, standing = "" } = problem;
    return new ApiError(
      message,
      response.status,
      supersedes ? { supersedes, standing } : undefined,
    );
  }
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : undefined;
}

/** Whether the same request may well succeed in a moment. */
export function isPassing(error: unknown): boolean {
  const status = statusOf(error) ?? 0;
  return status === 0 || status === 408 || status === 429 || status >= 500;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
