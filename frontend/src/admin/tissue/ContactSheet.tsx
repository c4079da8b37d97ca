import { Badge, Group, Text } from "@mantine/core";
import { IconPhotoOff } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { formatPercent } from "@/components/format";
import { Quality } from "../records/Quality";
import { useAdminPath } from "../shared/links";
import { SLIDE_STATES } from "../shared/words";
import { ServerTable } from "../table/ServerTable";
import { describeLeftOut, Legend, pictureAddress } from "./legend";
import classes from "./tissue.module.css";

type Row = Schemas["SheetRow"];

const PICTURE_PX = 400;

export function ContactSheet({ empty }: { empty: ReactNode }) {
  return (
    <ServerTable
      label="Tissue"
      path="/api/v1/projects/{name}/tissue"
      search="File, patient or site"
      filters={[
        { name: "state", title: "Quality", words: SLIDE_STATES },
        {
          name: "has_findings",
          title: "Findings",
          words: { true: "With findings", false: "No findings" },
        },
        {
          name: "corrected",
          title: "Corrections",
          words: { true: "Corrected", false: "Not corrected" },
        },
      ]}
      isBusy={(row) => row.stale}
      empty={empty}
      layout={(rows) => (
        <div className={classes.sheet}>
          {rows.some((row) => row.picture_version) && <Legend />}
          <ul className={classes.frames} aria-label="Tissue">
            {rows.map((row) => (
              <Frame key={row.id} {...row} />
            ))}
          </ul>
        </div>
      )}
    />
  );
}

function Frame(row: Row) {
  const { id, file, picture_version: version, tissue_share: share } = row;
  const leftOut = describeLeftOut(row.left_out);
  const thumbnail = row.width && `/api/v1/slides/${id}/thumbnail?size=${PICTURE_PX}`;
  const picture = version ? pictureAddress(id, version, PICTURE_PX) : thumbnail;
  return (
    <li className={classes.frame}>
      <Link to={useAdminPath()(`slides/${id}?view=tissue`)} title={file}>
        <span className={classes.picture}>
          {picture ? <img src={picture} alt="" loading="lazy" /> : <IconPhotoOff stroke={1.4} />}
        </span>
        <span className={classes.file}>
          <bdi>{file}</bdi>
        </span>
      </Link>
      {version && share !== null && <Text size="xs">{formatPercent(share)} under patches</Text>}
      {leftOut && (
        <Text size="xs" c="dimmed">
          Left out: {leftOut}
        </Text>
      )}
      <Group gap={4} mt={4}>
        {row.stale ? <Badge color="gray">Being checked</Badge> : <Quality {...row} quiet />}
        {row.corrected && <Badge>Corrected</Badge>}
      </Group>
    </li>
  );
}
