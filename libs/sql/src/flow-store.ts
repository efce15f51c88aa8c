import { describeValue, isRecord } from '../../core/src/internal.js';
import { refuseUnknownOptions } from '../../platform/src/internal.js';
import { CREATE_STORE, type FlowStore } from '../../durable/src/contracts/run-store.js';
import type { Backend } from './database/connection.js';
import { Database } from './database/database.js';
import { SqlLeaderBoardStore } from './leader-board/sql-leader-board-store.js';
import { SqlRunStore } from './runs/sql-run-store.js';

/** Not imported from the contests' library, which an app without contests never loads. */
const CREATE_LEADER_BOARD_STORE = Symbol.for('bareflow.createLeaderBoardStore');

/** A store takes `migrate` and exactly one of two ways to reach its database. */
export function checkOptions(maker: string, options: unknown, ways: [string, string]): void {
  const accepted = `${maker}() takes either { ${ways[0]} } or { ${ways[1]} }`;
  // A string is not shown, as it may be a connection string.
  if (typeof options === 'string') throw new TypeError(`${accepted}, but got a string`);
  if (!isRecord(options)) throw new TypeError(`${accepted}, but got ${describeValue(options)}`);
  refuseUnknownOptions(`${maker}()`, options, [...ways, 'migrate']);
  const given = ways.filter((way) => options[way] !== undefined).length;
  if (given !== 1) throw new TypeError(`${accepted}, but got ${given ? 'both' : 'neither'}`);
  if (options.migrate !== undefined && typeof options.migrate !== 'boolean') {
    throw badOption(maker, 'migrate', 'true or false', options.migrate);
  }
}

export function badOption(maker: string, name: string, wanted: string, found: unknown): TypeError {
  const shown = typeof found === 'string' && found !== '' ? 'a string' : describeValue(found);
  return new TypeError(`The option ${name} of ${maker}() must be ${wanted}, but is ${shown}`);
}

/** Each store that it makes has a connection of its own, so that each can be closed alone. */
export function flowStore(backend: Backend, migrate = true): FlowStore {
  const handle = {
    async migrate() {
      const database = new Database(backend, true);
      await database.open();
      await database.close();
    },
    [CREATE_STORE]: () => new SqlRunStore(new Database(backend, migrate)),
    [CREATE_LEADER_BOARD_STORE]: () => new SqlLeaderBoardStore(new Database(backend, migrate)),
  };
  return handle;
}
