/** The tables and queries on which the execution modes are compared. */
import type { Engines } from '../engines.ts';

/** At scale 1. Each order has one payment. */
const ORDERS = 4_000_000;
/** With many more, a staged query would broadcast the customers instead of shuffling them. */
const ORDERS_A_CUSTOMER = 8;
const BUCKETS = 32;
/** Primes. Multiples of one, modulo a table's size, give every key once, in an order of their own. */
const STRIDES = { orders: 1_000_000_007, payments: 998_244_353 };
/** Keys lie so far apart that a join must hash them, and cannot index an array. */
const KEY_GAP = 1_000_003;
const HOT_ORDERS_IN_TEN = 9;

export const BUCKETED_JOIN = `SELECT count(*), sum(o.amount + p.amount) FROM orders o JOIN payments p USING (key)`;

/** About one joined row in a hundred. The filter needs both sides, so all rows are joined. */
export const STREAMED_JOIN = `SELECT key, o.amount, p.amount FROM orders o JOIN payments p USING (key)
  WHERE (o.amount + p.amount) % 100 = 0`;

export const SHUFFLED_JOIN = salesByRegion('customer');
export const SKEWED_JOIN = salesByRegion('hot_customer');

function salesByRegion(customer: string): string {
  return `SELECT region, count(*), sum(amount * discount) FROM orders JOIN customers ON ${customer} = id GROUP BY region`;
}

export async function createTables({ bobbin, duckdb }: Engines, scale: number): Promise<void> {
  const bucketed = `DISTRIBUTED BY HASH (key) BUCKETS ${BUCKETS}`;
  for (const [table, contents] of Object.entries(contentsAt(scale))) {
    await bobbin.exec(`CREATE TABLE ${table} ${table in STRIDES ? bucketed : ''} AS ${contents}`);
    await duckdb.exec(`CREATE TABLE ${table} AS ${contents}`);
  }
}

function contentsAt(scale: number): Record<string, string> {
  const orders = Math.ceil(ORDERS * scale);
  const customers = Math.ceil(orders / ORDERS_A_CUSTOMER);
  const key = (stride: number): string => `i * ${stride} % ${orders} * ${KEY_GAP} AS key`;
  const customer = `i % ${customers} * ${KEY_GAP}`;
  return {
    orders: `SELECT ${key(STRIDES.orders)}, i % 997 AS amount, ${customer} AS customer,
      CASE WHEN i % 10 < ${HOT_ORDERS_IN_TEN} THEN 0 ELSE ${customer} END AS hot_customer FROM range(${orders}) t(i)`,
    payments: `SELECT ${key(STRIDES.payments)}, i % 991 AS amount FROM range(${orders}) t(i)`,
    customers: `SELECT i * ${KEY_GAP} AS id, i % 101 AS region, i % 7 AS discount FROM range(${customers}) t(i)`,
  };
}
