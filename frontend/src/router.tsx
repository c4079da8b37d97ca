import { createBrowserRouter, type RouteObject } from "react-router";
import { AccountPage } from "./account/AccountPage";
import { SetPasswordPage } from "./account/SetPasswordPage";
import { WelcomePage } from "./account/WelcomePage";
import { projectAdminRoutes, serverAdminRoutes } from "./admin/routes";
import { GradingPage } from "./grading/GradingPage";
import { ChangeVerdictPage } from "./history/ChangeVerdictPage";
import { CorrectReadingPage } from "./history/CorrectReadingPage";
import { HistoryPage } from "./history/HistoryPage";
import { ReviewPage } from "./review/ReviewPage";
import { Crashed, NotFound } from "./shell/dead-ends";
import { ProjectHome, ProjectScreens, RoleScreens } from "./shell/ProjectScreens";
import { Home, ProjectsPage } from "./shell/ProjectsPage";
import { Shell } from "./shell/Shell";

/** A reader's screens come with the page, so that each opens offline and after an upgrade. */
const projectRoutes: RouteObject[] = [
  { index: true, Component: ProjectHome },
  { path: "grade", Component: GradingPage },
  { path: "history", Component: HistoryPage },
  { path: "history/reading", Component: CorrectReadingPage },
  {
    element: <RoleScreens needs="reviewer" />,
    children: [
      { path: "review", Component: ReviewPage },
      { path: "history/verdict", Component: ChangeVerdictPage },
    ],
  },
  { element: <RoleScreens needs="admin" />, children: projectAdminRoutes },
];

export const router = createBrowserRouter([
  {
    ErrorBoundary: Crashed,
    children: [
      { path: "set-password", Component: SetPasswordPage },
      { path: "welcome", Component: WelcomePage },
      {
        Component: Shell,
        children: [
          { index: true, Component: Home },
          { path: "projects", Component: ProjectsPage },
          { path: "projects/:name", Component: ProjectScreens, children: projectRoutes },
          { path: "account", Component: AccountPage },
          ...serverAdminRoutes,
          { path: "*", Component: NotFound },
        ],
      },
    ],
  },
]);
