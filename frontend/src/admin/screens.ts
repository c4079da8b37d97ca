import {
  type Icon,
  IconFileExport,
  IconFileImport,
  IconHistory,
  IconLayoutDashboard,
  IconListNumbers,
  IconPhoto,
  IconRefresh,
  IconSettings,
  IconUsers,
  IconZoomCheck,
} from "@tabler/icons-react";
import type { ComponentType } from "react";
import { DashboardPage } from "./dashboard/DashboardPage";
import { ImportPage } from "./import/ImportPage";
import { MapPage } from "./map/MapPage";
import { MessagesPage } from "./messages/MessagesPage";
import { PeoplePage } from "./people/PeoplePage";
import { PredictionsPage } from "./predictions/PredictionsPage";
import { QuestionsPage } from "./questions/QuestionsPage";
import { ReadersPage } from "./readers/ReadersPage";
import { AuditPage } from "./records/AuditPage";
import { CasesPage } from "./records/CasesPage";
import { JobsPage } from "./records/JobsPage";
import { PatientsPage } from "./records/PatientsPage";
import { PoolPage } from "./records/PoolPage";
import { PseudoLabelsPage } from "./records/PseudoLabelsPage";
import { QueuePage } from "./records/QueuePage";
import { ReadingsPage } from "./records/ReadingsPage";
import { ReviewsPage } from "./records/ReviewsPage";
import { SlidesPage } from "./records/SlidesPage";
import { WorkersPage } from "./records/WorkersPage";
import { AreasPage } from "./results/AreasPage";
import { ResultsPage } from "./results/ResultsPage";
import { RoundsPage } from "./rounds/RoundsPage";
import { SealedSetPage } from "./sealed/SealedSetPage";
import { ArchivePage } from "./settings/ArchivePage";
import { SettingsPage } from "./settings/SettingsPage";
import { ReaderStudyPage } from "./study/ReaderStudyPage";
import { SpotCheckPage } from "./study/SpotCheckPage";

interface Tab {
  path: string;
  title: string;
  Screen: ComponentType;
}

export interface Section {
  title: string;
  icon: Icon;
  tabs: [Tab, ...Tab[]];
}

/** The side navigation, and the routes behind it. A new screen is a tab of one of these. */
export const SECTIONS: Section[] = [
  {
    title: "Dashboard",
    icon: IconLayoutDashboard,
    tabs: [{ path: "dashboard", title: "Dashboard", Screen: DashboardPage }],
  },
  {
    title: "Import",
    icon: IconFileImport,
    tabs: [{ path: "import", title: "Import", Screen: ImportPage }],
  },
  {
    title: "Slides",
    icon: IconPhoto,
    tabs: [
      { path: "slides", title: "Slides", Screen: SlidesPage },
      { path: "cases", title: "Cases", Screen: CasesPage },
      { path: "patients", title: "Patients", Screen: PatientsPage },
    ],
  },
  {
    title: "People",
    icon: IconUsers,
    tabs: [
      { path: "people", title: "People", Screen: PeoplePage },
      { path: "readers", title: "Readers", Screen: ReadersPage },
    ],
  },
  {
    title: "Grading",
    icon: IconListNumbers,
    tabs: [
      { path: "queue", title: "Queue", Screen: QueuePage },
      { path: "readings", title: "Readings", Screen: ReadingsPage },
      { path: "reviews", title: "Reviews", Screen: ReviewsPage },
    ],
  },
  {
    title: "Rounds",
    icon: IconRefresh,
    tabs: [
      { path: "rounds", title: "Rounds", Screen: RoundsPage },
      { path: "map", title: "Map", Screen: MapPage },
      { path: "pseudo-labels", title: "Pseudo-labels", Screen: PseudoLabelsPage },
      { path: "noisy-pool", title: "Noisy pool", Screen: PoolPage },
    ],
  },
  {
    title: "Checks",
    icon: IconZoomCheck,
    tabs: [
      { path: "spot-check", title: "Spot check", Screen: SpotCheckPage },
      { path: "reader-study", title: "Reader study", Screen: ReaderStudyPage },
      { path: "sealed-set", title: "Sealed set", Screen: SealedSetPage },
    ],
  },
  {
    title: "Results",
    icon: IconFileExport,
    tabs: [
      { path: "results", title: "Results", Screen: ResultsPage },
      { path: "areas", title: "Areas", Screen: AreasPage },
      { path: "predictions", title: "Predictions", Screen: PredictionsPage },
    ],
  },
  {
    title: "Settings",
    icon: IconSettings,
    tabs: [
      { path: "settings", title: "Settings", Screen: SettingsPage },
      { path: "questions", title: "Questions", Screen: QuestionsPage },
      { path: "messages", title: "Messages", Screen: MessagesPage },
      { path: "archive", title: "Archive or delete", Screen: ArchivePage },
    ],
  },
  {
    title: "Activity",
    icon: IconHistory,
    tabs: [
      { path: "jobs", title: "Jobs", Screen: JobsPage },
      { path: "workers", title: "Workers", Screen: WorkersPage },
      { path: "audit", title: "Audit log", Screen: AuditPage },
    ],
  },
];

export const SCREENS = SECTIONS.flatMap(({ tabs }) => tabs);
