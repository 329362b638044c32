/** Pictures of a plan. `profile.ts` gathers the facts, and each other file draws them in one way. */
import type { ExplainFormat } from '../../planner/index.ts';
import type { Profile } from './profile.ts';

/**
 * Draws the `stats.profile` of a query that ran with `profile: true`, as `EXPLAIN ANALYZE` would in that format.
 * The HTML is one page, which loads nothing and runs no script.
 */
export async function drawProfile(profile: Profile, format: ExplainFormat): Promise<string> {
  (await import('../options.ts')).checkChoice('format', ['text', 'json', 'mermaid', 'html'], format);
  switch (format) {
    case 'text':
      return (await import('./text.ts')).asText(profile).join('\n');
    case 'json':
      return JSON.stringify(profile);
    case 'mermaid':
      return (await import('./mermaid.ts')).asMermaid(profile);
    case 'html':
      return (await import('./page.ts')).asPage(profile);
  }
}
