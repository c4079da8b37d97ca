import type { SyntheticEvent } from "react";

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 30_000;

const failures = new WeakMap<HTMLImageElement, number>();

/** Props for an image of the whole slide, which is asked for again until it comes. */
export function thumbnail(slideId: string) {
  return { src: `/api/v1/slides/${slideId}/thumbnail?size=320`, onError: askAgain };
}

function askAgain({ currentTarget: image }: SyntheticEvent<HTMLImageElement>): void {
  const earlier = failures.get(image) ?? 0;
  failures.set(image, earlier + 1);
  const waitMs = Math.min(FIRST_RETRY_MS * 2 ** earlier, LONGEST_RETRY_MS);
  setTimeout(() => image.isConnected && image.setAttribute("src", image.src), waitMs);
}
