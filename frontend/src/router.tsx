import type { ComponentType } from "react";
import { createBrowserRouter, type RouteObject } from "react-router";
import { SetPasswordPage } from "./account/SetPasswordPage";
import { WelcomePage } from "./account/WelcomePage";
import { projectAdminRoutes, serverAdminRoutes } from "./admin/routes";
import { Loading } from "./components/states";
import { Crashed, NotFound } from "./shell/dead-ends";
import { ProjectHome, ProjectScreens, RoleScreens } from "./shell/ProjectScreens";
import { Home, ProjectsPage } from "./shell/ProjectsPage";
import { Shell } from "./shell/Shell";

/** A screen whose code is fetched when it is first opened. */
function screen(path: string, Component: () => Promise<ComponentType>): RouteObject {
  return { path, lazy: { Component } };
}

const projectRoutes: RouteObject[] = [
  { index: true, Component: ProjectHome },
  screen("grade", async () => (await import("./grading/GradingPage")).GradingPage),
  screen("history", async () => (await import("./history/HistoryPage")).HistoryPage),
  screen(
    "history/reading",
    async () => (await import("./history/CorrectReadingPage")).CorrectReadingPage,
  ),
  {
    element: <RoleScreens needs="reviewer" />,
    children: [
      screen("review", async () => (await import("./review/ReviewPage")).ReviewPage),
      screen(
        "history/verdict",
        async () => (await import("./history/ChangeVerdictPage")).ChangeVerdictPage,
      ),
    ],
  },
  { element: <RoleScreens needs="admin" />, children: projectAdminRoutes },
];

export const router = createBrowserRouter([
  {
    ErrorBoundary: Crashed,
    HydrateFallback: Loading,
    children: [
      { path: "set-password", Component: SetPasswordPage },
      { path: "welcome", Component: WelcomePage },
      {
        Component: Shell,
        children: [
          { index: true, Component: Home },
          { path: "projects", Component: ProjectsPage },
          { path: "projects/:name", Component: ProjectScreens, children: projectRoutes },
          screen("account", async () => (await import("./account/AccountPage")).AccountPage),
          ...serverAdminRoutes,
          { path: "*", Component: NotFound },
        ],
      },
    ],
  },
]);
