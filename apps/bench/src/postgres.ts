import pg from 'pg';

export async function query(url: string, sql: string, values: unknown[] = []) {
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client
    .query<Record<string, unknown>>(sql, values)
    .finally(() => client.end());
  return rows;
}

/** Copies a stored run and its journal, each copy a millisecond older. Gives one copy's id. */
export async function copyRun(url: string, runId: string, copies: number): Promise<string> {
  const id = 'md5($1 || i)::uuid';
  const copy = (table: string, key: string, more = '') =>
    query(
      url,
      `insert into ${table}
       select twin.* from ${table} original, generate_series(1, $2::int) i,
         jsonb_populate_record(original, jsonb_build_object('${key}', ${id}${more})) twin
       where original.${key} = $1`,
      [runId, copies],
    );
  await copy('bareflow_runs', 'id', `, 'created_at', original.created_at - i`);
  await copy('bareflow_journal', 'run');
  const [first] = await query(url, `select ${id} as id from generate_series(1, 1) i`, [runId]);
  return String(first?.id);
}

/** For after a bulk load, or the server would do this work during a measured round. */
export async function vacuumAndCheckpoint(url: string): Promise<void> {
  await query(url, 'vacuum analyze');
  await query(url, 'checkpoint');
}

export async function countRuns(url: string, status: string): Promise<number> {
  const [row] = await query(url, 'select count(*) from bareflow_runs where status = $1', [status]);
  return Number(row?.count);
}
