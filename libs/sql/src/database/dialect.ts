import type { Dialect as KyselyDialect } from 'kysely';

/** The fields of the objects in a batch's parameter, with their types. */
export type Fields = Record<string, 'text' | 'integer' | 'bigint' | 'float8' | 'boolean' | 'json'>;

/** The column types that migrations use. */
export interface ColumnTypes {
  /** Text that is indexed, and compared byte by byte. */
  readonly key: string;
  /** Milliseconds since 1970. */
  readonly time: string;
  /** A number that the database assigns. */
  readonly serial: string;
  /** The same as a primary key, which is never assigned again once its row has been deleted. */
  readonly serialKey: string;
}

/** All that shared code needs to know of a database. Each one implements it in its own folder. */
export interface Dialect {
  /** The database runs one write at a time, so writes of every kind share one transaction. */
  readonly singleWriter: boolean;
  readonly columnTypes: ColumnTypes;
  /** An expression for the database's own time, in milliseconds. */
  readonly clock: string;
  /** The size of a text column's value, found without reading the value where that is possible. */
  readonly sizeOf: (column: string) => string;
  /** A select of these fields from the statement's one parameter, a JSON list of objects. */
  rows(fields: Fields): string;
  /** A table with the columns `key` and `value`, from a text column that holds a JSON object. */
  jsonEntries(column: string): string;
  /** A sum of the numbers in a `value` of `jsonEntries`. It must not fail on overflow. */
  sumJsonValues(column: string): string;
  /** The statement gave up waiting for another transaction's row, and wrote nothing. */
  isLockConflict(error: unknown): boolean;
  isUniqueViolation(error: unknown): boolean;
  /** The statement was rolled back for a reason that may lie in just one of its rows. */
  isRowError(error: unknown): boolean;
  readonly kysely: Omit<KyselyDialect, 'createDriver'>;
}
