// `npm run test:quick` runs the cheap folders whole and a few central files from each other area, in under a
// minute on two cores. None of them needs a browser or PostgreSQL.
import { defineConfig } from 'vitest/config';
import full from '../vitest.config.js';

const QUICK = [
  '*',
  '{client,config,conformance,grants,mcp,platform}/*',
  'audit/{call-summary,mask,repeated-secrets}',
  'auth/{discovery,tokens,sso/flow}',
  'cli/{check,grants-list}',
  'e2e/first-call',
  'gateway/{catalog,prompts,role-patterns,search-call-path}',
  'gateway/{approvals/what-was-shown,identities/removals,pins/standing}',
  'http/{connections,overlapping-calls}',
  'metrics/trace-context',
  'app/alerts',
  'store/{locks,outage,snapshot}',
  'tunnel/{identity,tunnel-upstream}',
  'upstreams/{atc/tools,http/faults,http/oauth/sign-in,mcp/stray-questions}',
  'upstreams/openapi/{call,convert,request}',
  'users/{ceilings,removal}',
  'web/{code,oversight}',
  'webhooks/{inbox,tools}',
];

export default defineConfig({
  ...full,
  test: { ...full.test, include: QUICK.map((files) => `test/${files}.test.ts`) },
});
