import type { Dialect } from './dialect.js';

export type Row = Record<string, unknown>;

/** Statements that all take the same single parameter: a JSON list of rows. */
export interface Change {
  readonly name: string;
  readonly statements: readonly string[];
  readonly json: string;
}

/** What a driver has to do. It throws the driver's own errors. */
export interface Connection {
  read(sql: string, params: readonly unknown[]): Promise<Row[]>;
  /** Gives the rows of each change. Only a dialect with `oneWriter` is handed more than one. */
  commit(changes: readonly Change[]): Promise<Row[][]>;
  hasTable(name: string): Promise<boolean>;
  /** Called once the schema is known not to be newer, as it may write. */
  configure(): Promise<void>;
  /** Runs the statements and records `version`, unless another process got there first. */
  upgrade(version: number, statements: readonly string[]): Promise<void>;
  close(): Promise<void>;
}

export interface Backend {
  readonly dialect: Dialect;
  /** Names the database in messages, so it holds no secret. */
  readonly label: string;
  connect(): Promise<Connection>;
}
