import { Button, type ButtonProps, Menu } from "@mantine/core";
import { IconChevronDown, IconDownload } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { useParams } from "react-router";
import { client } from "@/api/client";
import type { paths } from "@/api/schema.gen";
import { notifyError } from "@/components/states";

const FORMATS = { csv: "CSV", xlsx: "Excel", json: "JSON" };

export interface Address {
  path: keyof paths;
  /** Path parameters, beyond those that the screen's own address has. */
  of?: Record<string, string | number>;
  query?: Record<string, string | number | boolean | undefined>;
  /** Sent as a header, which servers do not log. */
  search?: string;
}

/** A GET whose path is known only at run time, so its caller states the type of the answer. */
export function useGet() {
  const route = useParams();
  return async <Answer,>({ path, of, query, search }: Address, options: object = {}) => {
    const headers = search ? { "X-Search": encodeURIComponent(search) } : {};
    const init = { params: { path: { ...route, ...of }, query }, headers, ...options };
    const answer = await client.GET(path as never, init as never);
    return answer as { data: Answer; response: Response };
  };
}

/** Fetched rather than linked to, so that the wait shows and a refusal gives its reason. */
function useDownload() {
  const get = useGet();
  return useMutation({
    async mutationFn(address: Address) {
      const { data, response } = await get<Blob>(address, { parseAs: "blob" });
      const link = document.createElement("a");
      link.download = response.headers.get("Content-Disposition")?.split('"')[1] ?? "";
      link.href = URL.createObjectURL(data);
      link.click();
      URL.revokeObjectURL(link.href);
    },
    onError: notifyError,
  });
}

function downloadLook(loading: boolean): ButtonProps {
  return { variant: "default", leftSection: <IconDownload size={16} />, loading };
}

export function DownloadButton({ address, ...props }: { address: Address } & ButtonProps) {
  const download = useDownload();
  return (
    <Button
      {...downloadLook(download.isPending)}
      onClick={() => download.mutate(address)}
      {...props}
    />
  );
}

/** Every row of a list, in a choice of formats. */
export function ExportMenu({ address, ...props }: { address: Address } & ButtonProps) {
  const download = useDownload();
  return (
    <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <Button
          {...downloadLook(download.isPending)}
          rightSection={<IconChevronDown size={14} />}
          {...props}
        >
          Export
        </Button>
      </Menu.Target>
      <Menu.Dropdown miw={120}>
        {Object.entries(FORMATS).map(([format, name]) => (
          <Menu.Item
            key={format}
            onClick={() =>
              download.mutate({ ...address, query: { ...address.query, download: format } })
            }
          >
            {name}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
