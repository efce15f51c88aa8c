import {
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  type Dialect as KyselyDialect,
} from 'kysely';

export type Fields = Record<string, 'text' | 'integer' | 'float8' | 'boolean' | 'json'>;

/** Where the two databases spell the same thing differently. */
export interface Dialect {
  readonly name: 'sqlite' | 'postgres';
  /** Writes of every kind share one transaction, as they could not overlap anyway. */
  readonly oneWriter: boolean;
  /** The database's own time in milliseconds. */
  readonly clock: string;
  /** A select of these fields from the statement's one parameter, a JSON list of objects. */
  rows(fields: Fields): string;
  readonly kysely: Omit<KyselyDialect, 'createDriver'>;
}

export const SQLITE: Dialect = {
  name: 'sqlite',
  oneWriter: true,
  clock: `round((julianday('now') - 2440587.5) * 86400000)`,
  rows: (fields) => {
    const columns = Object.keys(fields).map((name) => `value ->> '$.${name}' as "${name}"`);
    return `select ${columns.join(', ')} from json_each(?)`;
  },
  kysely: {
    createAdapter: () => new SqliteAdapter(),
    createIntrospector: (db) => new SqliteIntrospector(db),
    createQueryCompiler: () => new SqliteQueryCompiler(),
  },
};

export const POSTGRES: Dialect = {
  name: 'postgres',
  oneWriter: false,
  clock: `round(date_part('epoch', statement_timestamp()) * 1000)`,
  rows: (fields) => {
    const columns = Object.entries(fields).map(([name, type]) => `"${name}" ${type}`);
    // By way of text, because some clients would encode a json parameter a second time.
    return `select * from json_to_recordset($1::text::json) as given(${columns.join(', ')})`;
  },
  kysely: {
    createAdapter: () => new PostgresAdapter(),
    createIntrospector: (db) => new PostgresIntrospector(db),
    createQueryCompiler: () => new PostgresQueryCompiler(),
  },
};
