import type { RouteObject } from "react-router";

/** Children of /projects/:name, for the project's admins. */
export const projectAdminRoutes: RouteObject[] = [];

/** What lies outside any project. */
export const serverAdminRoutes: RouteObject[] = [];
