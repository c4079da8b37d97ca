import { useEffect } from "react";
import { useLocation, useNavigate } from "react-router";
import { api } from "@/api/client";
import { ErrorAlert, Loading } from "@/components/states";
import { admit, Entrance } from "./entrance";

/** The link that `pathal demo` prints. */
export function WelcomePage() {
  const token = useLocation().hash.slice(1);
  const navigate = useNavigate();
  const { mutate: enter, error } = api.useMutation("post", "/api/v1/demo/session", {
    onSuccess(me) {
      admit(me);
      void navigate("/", { replace: true });
    },
  });
  useEffect(() => enter({ body: { token, role: "pathologist" } }), [enter, token]);
  return (
    <Entrance title="Opening the demo">
      {error ? <ErrorAlert error={error} /> : <Loading />}
    </Entrance>
  );
}
