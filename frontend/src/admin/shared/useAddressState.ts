import { useSearchParams } from "react-router";

type State = Record<string, string | undefined>;

/** Choices kept in the page's address, so that they last through a reload and the back button. */
export function useAddressState(): [State, (changes: State) => void] {
  const [params, setParams] = useSearchParams();

  function change(changes: State) {
    // The address itself, because `params` lags behind a change that has just been made.
    const now = Object.fromEntries(new URLSearchParams(location.search));
    const kept = Object.entries({ ...now, ...changes }).filter(([, value]) => value);
    setParams(kept as [string, string][], { replace: true, flushSync: true });
  }

  return [Object.fromEntries(params), change];
}
