/** What the process and its database hold while all clients rest, and whether that levels off. */
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { inspectEngine } from 'bobbin-sql/inspect';

const MEGABYTE = 2 ** 20;

/** By gauge: how far it may rise, besides a share, before that counts as growth. */
const SLACK = { heapMB: 3, residentMB: 50, arenaMB: 3, handles: 3, diskMB: 4, files: 30 };
const SHARE_OF_GROWTH = 0.15;
const LEAST_READINGS = 9;

export type Reading = Record<keyof typeof SLACK, number>;

export function readGauges(folder: string): Reading {
  const { heapUsed, rss } = process.memoryUsage();
  const sizes = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map(
    (name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0,
  );
  return {
    heapMB: heapUsed / MEGABYTE,
    residentMB: rss / MEGABYTE,
    arenaMB: inspectEngine().pagesInUse / 16,
    handles: process.platform === 'win32' ? 0 : readdirSync('/dev/fd').length,
    diskMB: sizes.reduce((a, b) => a + b, 0) / MEGABYTE,
    files: sizes.length,
  };
}

/** Compares the medians of the middle third and of the last. The first third is for warming up. */
export function judgeLevels(readings: readonly Reading[]): { lines: string[]; growing: string[] } {
  if (readings.length < LEAST_READINGS) return { lines: ['Too short to tell what levels off.'], growing: [] };
  const third = Math.floor(readings.length / 3);
  const thirds = [readings.slice(0, third), readings.slice(-2 * third, -third), readings.slice(-third)];
  const gauges = (Object.keys(SLACK) as (keyof Reading)[]).map((name) => ({
    name,
    medians: thirds.map((part) => part.map((reading) => reading[name]).sort((a, b) => a - b)[third >> 1]),
  }));
  return {
    lines: gauges.map(
      ({ name, medians }) => `${name}: ${medians.map((value) => value.toFixed(1)).join(' → ')}`,
    ),
    growing: gauges
      .filter(({ name, medians: [, middle, last] }) => last > middle * (1 + SHARE_OF_GROWTH) + SLACK[name])
      .map(({ name }) => name),
  };
}
