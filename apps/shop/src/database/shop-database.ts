import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import Database from 'libsql';
import { PRODUCTS } from '../catalog/products.js';
import { ShopSettings, StartupError } from '../settings.js';

// Every effect is stored under the idempotency key of the call that made it, so that a repeated
// call finds its own row rather than having the effect twice.
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS products (sku TEXT PRIMARY KEY, priceCents INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS stock (
    sku TEXT PRIMARY KEY, available INTEGER NOT NULL CHECK (available >= 0));
  CREATE TABLE IF NOT EXISTS reservations (
    key TEXT PRIMARY KEY, orderId TEXT NOT NULL, lines TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS ledger (
    key TEXT PRIMARY KEY, orderId TEXT NOT NULL, chargeId TEXT NOT NULL, amountCents INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS releases (reservationKey TEXT PRIMARY KEY);
  CREATE TABLE IF NOT EXISTS parcels (
    key TEXT PRIMARY KEY, orderId TEXT NOT NULL, parcelId TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS simulated_refunds (chargeId TEXT PRIMARY KEY);
  CREATE TABLE IF NOT EXISTS outbox (
    key TEXT PRIMARY KEY, recipient TEXT NOT NULL, text TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS simulated_charges (
    key TEXT PRIMARY KEY, chargeId TEXT NOT NULL, amountCents INTEGER NOT NULL);
`;

/** No booleans: binding one makes libsql abort the process. */
type Parameter = string | number;

@Injectable()
export class ShopDatabase implements OnApplicationShutdown {
  private readonly connection: Database.Database;

  constructor({ dataFolder }: ShopSettings) {
    try {
      mkdirSync(dataFolder, { recursive: true });
      this.connection = new Database(join(dataFolder, 'shop.db'));
      this.connection.exec(`PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; ${SCHEMA}`);
      for (const { sku, priceCents, fullStock } of PRODUCTS) {
        this.run('INSERT OR IGNORE INTO products (sku, priceCents) VALUES (?, ?)', sku, priceCents);
        this.run('INSERT OR IGNORE INTO stock (sku, available) VALUES (?, ?)', sku, fullStock);
      }
    } catch (cause) {
      throw new StartupError(
        `Cannot keep the shop's data in ${resolve(dataFolder)} (${String(cause)}). ` +
          'Set SHOP_DATA to a folder that can be written to.',
        { cause },
      );
    }
  }

  /** Gives the number of rows that changed. */
  run(sql: string, ...parameters: Parameter[]): number {
    return this.connection.prepare(sql).run(parameters).changes;
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.connection.prepare(sql).all(parameters) as Row[];
  }

  /** Rolls back when `work` throws. */
  transaction(work: () => void): void {
    this.connection.transaction(work).immediate();
  }

  onApplicationShutdown(): void {
    this.connection.close();
  }
}
