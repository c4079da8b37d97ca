import { Anchor, Breadcrumbs, NavLink, Paper, ScrollArea, Text } from "@mantine/core";
import { IconFolder } from "@tabler/icons-react";
import { api, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { Loaded } from "@/components/states";
import { useProjectParams } from "../shared/queries";

type Listing = Schemas["FolderListing"];

/** A folder of folders can have thousands, and a browser gets slow long before that. */
const FOLDERS_SHOWN = 500;

/** Without a path: the folders that imports may use. */
export function useFolder(path: string | undefined) {
  return api.useQuery("post", "/api/v1/projects/{name}/folders", {
    params: useProjectParams(),
    body: { path },
  });
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

interface FolderBrowserProps {
  /** The folders that lead to the open one, from an allowed folder down. */
  trail: string[];
  onChange: (trail: string[]) => void;
  /** The id of the prediction whose uploads may be open. */
  prediction?: string | undefined;
}

export function FolderBrowser({ trail, onChange, prediction }: FolderBrowserProps) {
  const listing = useFolder(trail.at(-1));
  const uploads = useFolder(undefined).data?.uploads;

  function title(path: string, depth: number) {
    if (path === uploads) return "The project's uploads";
    if (baseName(path).replaceAll("-", "") === prediction) return "Uploads for this prediction";
    return depth === 0 ? path : baseName(path);
  }

  const crumbs = ["Server", ...trail.map(title)];
  return (
    <Paper style={{ overflow: "hidden" }}>
      <Breadcrumbs px="sm" py={8} bg="gray.0" separatorMargin={6} style={{ flexWrap: "wrap" }}>
        {crumbs.map((crumb, depth) =>
          depth === trail.length ? (
            <Text key={trail[depth - 1] ?? ""} size="sm" fw={600}>
              {crumb}
            </Text>
          ) : (
            <Anchor
              key={trail[depth - 1] ?? ""}
              component="button"
              type="button"
              size="sm"
              onClick={() => onChange(trail.slice(0, depth))}
            >
              {crumb}
            </Anchor>
          ),
        )}
      </Breadcrumbs>
      <Loaded query={listing}>
        {(loaded) => (
          <>
            <ScrollArea.Autosize mah={216} type="auto">
              {loaded.folders.slice(0, FOLDERS_SHOWN).map((path) => (
                <NavLink
                  key={path}
                  component="button"
                  type="button"
                  py={5}
                  label={title(path, trail.length)}
                  leftSection={<IconFolder size={17} stroke={1.6} />}
                  onClick={() => onChange([...trail, path])}
                />
              ))}
            </ScrollArea.Autosize>
            <Text size="sm" c="dimmed" px="sm" py={8} style={{ borderTop: "var(--hairline)" }}>
              <Contents {...loaded} />
            </Text>
          </>
        )}
      </Loaded>
    </Paper>
  );
}

function Contents({ path, folders, slide_files, uploads }: Listing) {
  if (path !== null) {
    const hidden = folders.length > FOLDERS_SHOWN ? ` (the first ${FOLDERS_SHOWN} are listed)` : "";
    const parts = [
      slide_files > 0 && counted(slide_files, "slide file"),
      folders.length > 0 && counted(folders.length, "folder") + hidden,
    ];
    return `It holds ${parts.filter(Boolean).join(" and ") || "no slides"}.`;
  }
  if (folders.some((folder) => folder !== uploads)) return "Open the folder that holds the slides.";
  return "To import slides where they lie, ask whoever runs the server to allow their folder.";
}
