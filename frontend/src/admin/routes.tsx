import type { RouteObject } from "react-router";
import { fetchedLater } from "@/components/fetchedLater";
import { Loading } from "@/components/states";

/** Readers never fetch the admin's code. */
function screens(name: "ProjectAdmin" | "ServerAdmin") {
  return fetchedLater(async () => (await import("./AdminScreens"))[name], <Loading />);
}

/** Children of /projects/:name, for the project's admins. */
export const projectAdminRoutes: RouteObject[] = [
  { path: "admin/*", Component: screens("ProjectAdmin") },
];

/** What lies outside any project. */
export const serverAdminRoutes: RouteObject[] = [
  { path: "server/*", Component: screens("ServerAdmin") },
];
