// Statements name their tables without a schema, so they reach the first store on the search path.
// This file decides whether that store is ours, or whether ours is still to be created before it.
import type { Row } from '../database/connection.js';

/**
 * The comment on a new store's `bareflow_schema` table. It tells a second app, whose path only
 * passes through the store's schema, from the first app after a schema has appeared on its path.
 */
export const CREATOR = `format('bareflow store, created by role %s with search_path %s', current_user, current_setting('search_path'))`;

export const LOCATE_STORE = `
  select quote_ident(current_schema()) as first_schema, found.*,
    has_schema_privilege(current_schema()::text, 'create')::text as can_create, ${CREATOR} as creator
  from (select) one left join (
    select quote_ident(n.nspname) as store_schema, obj_description(c.oid, 'pg_class') as store_creator
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.oid = to_regclass('bareflow_schema')
  ) found on true`;

export interface StoreLocation {
  /** Quoted for SQL. `null` if no schema on the path exists. */
  readonly schema: string | null;
  readonly exists: boolean;
  readonly warning?: string;
}

/** Takes the row of `LOCATE_STORE`. */
export function chooseSchema(row: Row, mayCreate: boolean): StoreLocation {
  const first = row.first_schema as string | null;
  const found = row.store_schema as string | null;
  if (found === null || found === first) return { schema: first, exists: found !== null };

  // A store from bareflow 0.1.0 has no comment, so it may be anyone's, and must not be abandoned.
  const creator = String(row.store_creator);
  const isAnothers = creator.startsWith('bareflow store,') && creator !== row.creator;
  const [firstName, foundName] = [first, found].map((name) => JSON.stringify(name));
  if (isAnothers && mayCreate && row.can_create === 'true') {
    return {
      schema: first,
      exists: false,
      warning: `The PostgreSQL store is being created in the schema ${firstName}, the first on the search_path. The store in ${foundName} was created by another role or with another search_path, and is left alone. If its runs are this app's, put ${foundName} first.`,
    };
  }
  return {
    schema: found,
    exists: true,
    warning: `The PostgreSQL store uses the tables that it found in the schema ${foundName}, although ${firstName} is first on the search_path. If they are this app's, put ${foundName} first. If they are another app's, the two share their runs: call migrate() once with only ${firstName} on the search_path.`,
  };
}
