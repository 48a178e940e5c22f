// This module makes the spans of a call: a server span for the client's request, and a client span for each sending.
import {
  type Attributes,
  type Context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type TextMapPropagator,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type { CallTracer } from '../../gateway/call-tracer.js';
import { readString } from '../../mcp/raw-json.js';
import { Refusal } from '../../mcp/refusal.js';
import { describeEntry, describeOutcome, describeRequest, describeSending, nameSpan } from './attributes.js';

/** This is what `MCPRequest.span` holds. */
interface RequestSpan {
  readonly span: Span;
  readonly method: string;
}

export function createCallTracer(tracer: Tracer, propagator: TextMapPropagator): CallTracer {
  const extract = (carrier: object): Context =>
    propagator.extract(ROOT_CONTEXT, carrier, defaultTextMapGetter);

  return {
    async traceRequest(received, serve) {
      const { method, meta } = received.message;
      const inMeta = extract({
        traceparent: readString(meta.get('traceparent')),
        tracestate: readString(meta.get('tracestate')),
      });
      const inHeaders = extract(received.headers);
      // One HTTP request can carry several messages, so its context is the parent only if the message has none.
      const parent = trace.getSpanContext(inMeta) ? inMeta : inHeaders;
      const linked = parent === inMeta && trace.getSpanContext(inHeaders);
      const attributes = describeRequest(received);
      const options = { kind: SpanKind.SERVER, attributes, links: linked ? [{ context: linked }] : [] };
      const span = tracer.startSpan(nameSpan(method, attributes), options, parent);
      try {
        const answer = await serve({ span, method } satisfies RequestSpan);
        endSpan(span, describeOutcome(answer, SpanKind.SERVER));
        return answer;
      } catch (error) {
        if (error instanceof Refusal) {
          span.setAttribute('gatehouse.outcome', 'refused');
          endSpan(span, describeOutcome({ kind: 'error', error: error.toError() }, SpanKind.SERVER));
        } else endSpan(span, { 'error.type': '_OTHER' });
        throw error;
      }
    },

    async traceSend(outgoing, send) {
      const { call, isApproved } = outgoing;
      const { request } = call;
      const served = request.span as RequestSpan | undefined;
      const parent = served ? trace.setSpan(ROOT_CONTEXT, served.span) : ROOT_CONTEXT;
      const attributes = describeSending(outgoing);
      const options = { kind: SpanKind.CLIENT, attributes };
      const span = tracer.startSpan(nameSpan(request.method, attributes), options, parent);

      const context: { traceparent?: string; tracestate?: string } = {};
      propagator.inject(trace.setSpan(parent, span), context, defaultTextMapSetter);
      const { traceparent, tracestate } = context;
      const meta = new Map(request.meta);
      if (traceparent) meta.set('traceparent', JSON.stringify(traceparent));
      // The state is the client's own text, so an approved call keeps the one that its approver was shown.
      if (tracestate && !isApproved) meta.set('tracestate', JSON.stringify(tracestate));

      const outcome = await send({ ...call, traceparent, request: { ...request, meta } });
      endSpan(span, describeOutcome(outcome, SpanKind.CLIENT));
      return outcome;
    },

    noteOutcome(served, entry, outcome) {
      if (!served) return;
      const { span, method } = served as RequestSpan;
      span.setAttribute('gatehouse.outcome', outcome);
      if (!entry) return;
      const attributes = describeEntry(entry, entry.exposedName);
      span.setAttributes(attributes).updateName(nameSpan(method, attributes));
    },
  };
}

/** The status has no description, because an error's message may quote an argument. */
function endSpan(span: Span, attributes: Attributes): void {
  if ('error.type' in attributes) span.setStatus({ code: SpanStatusCode.ERROR });
  span.setAttributes(attributes).end();
}
