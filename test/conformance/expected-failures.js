// Each entry excuses one check, and only when it fails with that message. docs/reference/conformance.md gives the reasons.
export const EXPECTED_FAILURES = {
  /** In the runs of 2026-07-28 against a legacy upstream. */
  legacyUpstream: [
    {
      scenario: 'input-required-result-basic-elicitation',
      check: 'sep-2322-elicitation-incomplete',
      message: /^inputRequests missing expected key "user_name"$/,
    },
    {
      scenario: 'input-required-result-missing-input-response',
      check: 'sep-2322-missing-response-rerequests',
      message: /but got a complete result$/,
    },
  ],
  authorization: [
    {
      scenario: 'authorization-server-metadata-endpoint',
      check: 'authorization-server-metadata-cimd',
      message: /does not include "client_id_metadata_document_supported"/,
    },
  ],
};
