import {
  IconAlertTriangle,
  IconChartDots,
  IconChecklist,
  IconCpu,
  IconFileExport,
  IconFileImport,
  IconFlask,
  IconGavel,
  IconHistory,
  IconLayoutDashboard,
  IconListNumbers,
  IconLock,
  IconMicroscope,
  IconPhoto,
  IconRefresh,
  IconRobot,
  IconSettings,
  IconUser,
  IconUsers,
  IconWand,
  IconZoomCheck,
} from "@tabler/icons-react";
import { DashboardPage } from "./dashboard/DashboardPage";
import { ImportPage } from "./import/ImportPage";
import { MapPage } from "./map/MapPage";
import { PeoplePage } from "./people/PeoplePage";
import { PredictionsPage } from "./predictions/PredictionsPage";
import { ReadersPage } from "./readers/ReadersPage";
import { AuditPage } from "./records/AuditPage";
import { JobsPage } from "./records/JobsPage";
import { PatientsPage } from "./records/PatientsPage";
import { PoolPage } from "./records/PoolPage";
import { PseudoLabelsPage } from "./records/PseudoLabelsPage";
import { QueuePage } from "./records/QueuePage";
import { ReadingsPage } from "./records/ReadingsPage";
import { ReviewsPage } from "./records/ReviewsPage";
import { SlidesPage } from "./records/SlidesPage";
import { ResultsPage } from "./results/ResultsPage";
import { RoundsPage } from "./rounds/RoundsPage";
import { SealedSetPage } from "./sealed/SealedSetPage";
import { SettingsPage } from "./settings/SettingsPage";
import { ReaderStudyPage } from "./study/ReaderStudyPage";
import { SpotCheckPage } from "./study/SpotCheckPage";

/** The side navigation, and the routes behind it. */
export const SECTIONS = {
  Study: [
    { path: "dashboard", title: "Dashboard", icon: IconLayoutDashboard, Screen: DashboardPage },
    { path: "rounds", title: "Rounds", icon: IconRefresh, Screen: RoundsPage },
    { path: "map", title: "Map", icon: IconChartDots, Screen: MapPage },
    { path: "readers", title: "Readers", icon: IconChecklist, Screen: ReadersPage },
    { path: "reader-study", title: "Reader study", icon: IconFlask, Screen: ReaderStudyPage },
    { path: "spot-check", title: "Spot check", icon: IconZoomCheck, Screen: SpotCheckPage },
    { path: "sealed-set", title: "Sealed set", icon: IconLock, Screen: SealedSetPage },
    { path: "predictions", title: "Predictions", icon: IconWand, Screen: PredictionsPage },
    { path: "results", title: "Results", icon: IconFileExport, Screen: ResultsPage },
  ],
  Records: [
    { path: "slides", title: "Slides", icon: IconPhoto, Screen: SlidesPage },
    { path: "patients", title: "Patients", icon: IconUser, Screen: PatientsPage },
    { path: "queue", title: "Queue", icon: IconListNumbers, Screen: QueuePage },
    { path: "readings", title: "Readings", icon: IconMicroscope, Screen: ReadingsPage },
    { path: "reviews", title: "Reviews", icon: IconGavel, Screen: ReviewsPage },
    { path: "pseudo-labels", title: "Pseudo-labels", icon: IconRobot, Screen: PseudoLabelsPage },
    { path: "noisy-pool", title: "Noisy pool", icon: IconAlertTriangle, Screen: PoolPage },
  ],
  Project: [
    { path: "import", title: "Import", icon: IconFileImport, Screen: ImportPage },
    { path: "people", title: "People", icon: IconUsers, Screen: PeoplePage },
    { path: "settings", title: "Settings", icon: IconSettings, Screen: SettingsPage },
    { path: "jobs", title: "Jobs", icon: IconCpu, Screen: JobsPage },
    { path: "audit", title: "Audit log", icon: IconHistory, Screen: AuditPage },
  ],
};

export const SCREENS = Object.values(SECTIONS).flat();
