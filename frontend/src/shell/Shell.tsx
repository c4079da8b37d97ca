import { useEffect, useState } from "react";
import { Outlet } from "react-router";
import { ExpiredSignIn } from "@/account/ExpiredSignIn";
import { SignInPage } from "@/account/SignInPage";
import { api, type Schemas, signInExpired } from "@/api/client";
import { statusOf } from "@/api/errors";
import { Loaded } from "@/components/states";
import { deliverAs } from "@/outbox/deliver";
import { Outbox } from "@/outbox/Outbox";
import { Refusals } from "@/outbox/Refusals";
import { MeContext, OutboxContext } from "./context";
import { Header } from "./Header";
import classes from "./Shell.module.css";

/** Everything behind the sign-in. The address stays as it is, so links survive signing in. */
export function Shell() {
  // Asking again while signed out would put a spinner in place of a half-filled form.
  const me = api.useQuery("get", "/api/v1/me", undefined, {
    refetchOnWindowFocus: ({ state }) => state.data !== undefined,
  });
  if (!me.data && statusOf(me.error) === 401) return <SignInPage />;
  return (
    <div className={classes.shell}>
      <Loaded query={me}>{(user) => <SignedIn key={user.id} me={user} />}</Loaded>
    </div>
  );
}

function SignedIn({ me }: { me: Schemas["Me"] }) {
  const [outbox] = useState(
    () => new Outbox(localStorage, `pathal.outbox.${me.id}`, deliverAs(me.id)),
  );

  useEffect(() => {
    const listening = new AbortController();
    window.addEventListener("online", outbox.send, listening);
    window.addEventListener("storage", outbox.reload, listening);
    const unsubscribe = signInExpired.subscribe(() => {
      if (!signInExpired.get()) outbox.send();
    });
    outbox.setSignedIn(true);
    signInExpired.set(false); // That was about whoever was here before.
    return () => {
      outbox.setSignedIn(false);
      listening.abort();
      unsubscribe();
    };
  }, [outbox]);

  return (
    <MeContext value={me}>
      <OutboxContext value={outbox}>
        <Header />
        <Refusals />
        <main className={classes.main}>
          <Outlet />
        </main>
        <ExpiredSignIn />
      </OutboxContext>
    </MeContext>
  );
}
