import { IconLock } from "@tabler/icons-react";
import { Navigate, Route, Routes } from "react-router";
import { Empty } from "@/components/states";
import { useMe } from "@/shell/context";
import { NotFound } from "@/shell/dead-ends";
import { AdminLayout } from "./AdminLayout";
import { ServerMessagesPage } from "./messages/MessagesPage";
import { PredictionPage } from "./predictions/PredictionPage";
import { ServerAuditPage } from "./records/AuditPage";
import { RoundPage } from "./rounds/RoundPage";
import { SCREENS } from "./screens";
import { NewProjectPage } from "./server/NewProjectPage";
import { UsersPage } from "./server/UsersPage";
import { WithDefaults } from "./shared/defaults";
import { SlidePage } from "./slide/SlidePage";

export function ProjectAdmin() {
  return (
    <AdminLayout>
      <WithDefaults>
        <Routes>
          <Route index element={<Navigate to="dashboard" replace />} />
          {SCREENS.map(({ path, Screen }) => (
            <Route key={path} path={path} element={<Screen />} />
          ))}
          <Route path="rounds/:number" element={<RoundPage />} />
          <Route path="predictions/:job_id" element={<PredictionPage />} />
          <Route path="slides/:slide_id" element={<SlidePage />} />
          <Route path="*" element={<NotFound />} />
        </Routes>
      </WithDefaults>
    </AdminLayout>
  );
}

export function ServerAdmin() {
  if (!useMe().is_admin) return <Empty title="This page is for server admins" icon={IconLock} />;
  return (
    <Routes>
      <Route
        path="new-project"
        element={
          <WithDefaults>
            <NewProjectPage />
          </WithDefaults>
        }
      />
      <Route path="users" element={<UsersPage />} />
      <Route path="messages" element={<ServerMessagesPage />} />
      <Route path="audit" element={<ServerAuditPage />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
