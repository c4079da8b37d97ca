import { Box, Button, Group, Paper } from "@mantine/core";
import { IconSearch } from "@tabler/icons-react";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef } from "react";
import { useParams } from "react-router";
import type { paths } from "@/api/schema.gen";
import { Empty, Loaded } from "@/components/states";
import { type Address, ExportMenu, useGet } from "../shared/download";
import { pollEvery } from "../shared/queries";
import { useAddressState } from "../shared/useAddressState";
import { type Columns, DataTable } from "./DataTable";
import { type Filter, FilterSelect, SearchBox } from "./Filters";
import { PAGE_SIZE, Pager, pageCount } from "./Pager";

type Get<Path extends keyof paths> = paths[Path]["get"];
type Answer<Call> = Call extends {
  responses: { 200: { content: { "application/json": infer Body } } };
}
  ? Body
  : never;
type Item<Page> = Page extends { items: (infer Row)[] } ? Row : never;
/** Where admins and readers get different rows, the admins' are those that name the file. */
type ForAdmins<Row> = [Extract<Row, { file: string }>] extends [never]
  ? Row
  : Extract<Row, { file: string }>;

type RowOf<Path extends keyof paths> = ForAdmins<Item<Answer<Get<Path>>>>;
type ParameterOf<Path extends keyof paths> =
  Get<Path> extends { parameters: { query?: infer Query } } ? keyof Query & string : never;

interface ServerTableProps<Path extends keyof paths> {
  label: string;
  /** Its parameters are filled in from the screen's address. */
  path: Path;
  columns?: Columns<RowOf<Path>>;
  /** Shows the rows in another way than as a table. */
  layout?: (rows: RowOf<Path>[]) => ReactNode;
  /** What the search box looks in. Without it there is none. */
  search?: string;
  filters?: (Filter<ParameterOf<Path>> | false)[];
  /** Shown when the list is empty with no filter. */
  empty: ReactNode;
  /** While a row is busy, the list is fetched every second. */
  isBusy?: (row: RowOf<Path>) => boolean;
  /** Buttons that act on all the rows that the filters keep. */
  actions?: (address: Address, total: number) => ReactNode;
}

/** A list that the server searches, filters, pages and exports. */
export function ServerTable<Path extends keyof paths>(props: ServerTableProps<Path>) {
  const { label, path, columns = [], layout, search, empty, isBusy, actions } = props;
  const filters = props.filters?.filter((filter) => filter !== false) ?? [];
  const [state, change] = useAddressState();

  const top = useRef<HTMLDivElement>(null);
  const get = useGet();

  const query = Object.fromEntries(filters.map(({ name }) => [name, state[name]]));
  const address = { path, query: { ...query, sort: state.sort }, search: state.search };
  const filtered = Boolean(state.search) || Object.values(query).some(Boolean);
  const page = Math.max(1, Number.parseInt(state.page ?? "", 10) || 1);

  const list = useQuery({
    queryKey: ["table", address, useParams(), page],
    async queryFn({ signal }) {
      const rows = { ...address.query, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
      type Page = { items: RowOf<Path>[]; total: number };
      return (await get<Page>({ ...address, query: rows }, { signal })).data;
    },
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => pollEvery(isBusy && state.data?.items.some(isBusy)),
  });
  const total = list.data?.total ?? 0;

  const pastTheEnd = list.isSuccess && !list.isPlaceholderData && page > pageCount(total);
  useEffect(() => {
    if (pastTheEnd) change({ page: String(pageCount(total)) });
  });

  function turnTo(number: number) {
    change({ page: String(number) });
    top.current?.scrollIntoView({ block: "nearest" });
  }

  function clearFilters() {
    change(Object.fromEntries([...Object.keys(query), "search", "page"].map((name) => [name, ""])));
  }

  const noRows = filtered ? (
    <Empty
      title="Nothing matches"
      icon={IconSearch}
      action={
        <Button variant="default" onClick={clearFilters}>
          Clear the filters
        </Button>
      }
    />
  ) : (
    empty
  );

  return (
    <Paper>
      <Group
        ref={top}
        p="sm"
        gap="xs"
        align="flex-start"
        wrap="nowrap"
        style={{ scrollMargin: 160 }}
      >
        <Group gap="xs" flex={1}>
          {search && (
            <SearchBox
              hint={search}
              value={state.search}
              onChange={(text) => change({ search: text, page: "" })}
            />
          )}
          {filters.map((filter) => (
            <FilterSelect
              key={filter.name}
              filter={filter}
              value={state[filter.name]}
              onChange={(value) =>
                change({
                  [filter.name]: value,
                  ...(filter.clears ? { [filter.clears]: "" } : {}),
                  page: "",
                })
              }
            />
          ))}
        </Group>
        {actions?.(address, list.isPlaceholderData ? 0 : total)}
        <ExportMenu address={address} size="xs" disabled={total === 0} />
      </Group>
      <Box
        style={{ borderTop: "var(--hairline)", cursor: list.isPlaceholderData ? "progress" : "" }}
        aria-busy={list.isPlaceholderData}
      >
        <Loaded query={list}>
          {({ items }) =>
            total === 0 ? (
              noRows
            ) : (
              <>
                {layout?.(items) ?? (
                  <DataTable
                    label={label}
                    columns={columns}
                    rows={items}
                    sorting={{
                      by: state.sort ?? "",
                      onChange: (sort) => change({ sort, page: "" }),
                    }}
                  />
                )}
                <Pager total={total} page={page} onChange={turnTo} />
              </>
            )
          }
        </Loaded>
      </Box>
    </Paper>
  );
}
