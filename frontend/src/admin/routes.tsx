import type { RouteObject } from "react-router";

/** Readers never fetch the admin's code. */
const screens = () => import("./AdminScreens");

/** Children of /projects/:name, for the project's admins. */
export const projectAdminRoutes: RouteObject[] = [
  { path: "admin/*", lazy: { Component: async () => (await screens()).ProjectAdmin } },
];

/** What lies outside any project. */
export const serverAdminRoutes: RouteObject[] = [
  { path: "server/*", lazy: { Component: async () => (await screens()).ServerAdmin } },
];
