import { useLocation, useNavigate } from "react-router";

type State = Record<string, string | undefined>;

/**
 * Choices that last through a reload and the back button. They are kept in the page's address,
 * except `search`: it may name a patient, so it goes in the history entry's state.
 */
export function useAddressState(): [State, (changes: State) => void] {
  const rendered = useLocation();
  const navigate = useNavigate();

  function change(changes: State) {
    // From the browser, because what is rendered lags behind a change that has just been made.
    const { search, ...others } = { ...read(location.search, history.state?.usr), ...changes };
    const kept = Object.entries(others).filter(([, value]) => value) as [string, string][];
    navigate(`?${new URLSearchParams(kept)}`, { replace: true, state: { search } });
  }

  return [read(rendered.search, rendered.state), change];
}

function read(query: string, hidden: State | null | undefined): State {
  return { ...Object.fromEntries(new URLSearchParams(query)), search: hidden?.search };
}
