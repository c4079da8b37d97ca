import { useLocation, useNavigate } from "react-router";

type State = Record<string, string | undefined>;

/**
 * Choices that last through a reload and the back button. They are kept in the page's address,
 * except `search`: it may name a patient, so it goes in the history entry's state.
 */
export function useAddressState(): [State, (changes: State) => void] {
  const location = useLocation();
  const navigate = useNavigate();
  const state: State = {
    ...Object.fromEntries(new URLSearchParams(location.search)),
    search: location.state?.search,
  };

  function change(changes: State) {
    const { search, ...others } = { ...state, ...changes };
    const kept = Object.entries(others).filter(([, value]) => value) as [string, string][];
    navigate(`?${new URLSearchParams(kept)}`, {
      replace: true,
      state: { search },
      flushSync: true,
    });
  }

  return [state, change];
}
