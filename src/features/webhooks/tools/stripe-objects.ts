// The sample objects inside Stripe's test events.
import { createSampleID } from './providers.js';

type Shape = (action: string, created: number) => object;

const AMOUNT = 2000;
const MONTH_SECONDS = 30 * 86_400;
const EMAIL = 'customer@example.com';
const DECLINE = { type: 'card_error', code: 'card_declined', message: 'The card was declined.' };

/** Each key is the part of an event's type before its last dot. */
const SHAPES: ReadonlyMap<string, Shape> = new Map([
  ['checkout.session', checkoutSession],
  ['payment_intent', paymentIntent],
  ['charge', charge],
  ['invoice', invoice],
  ['customer.subscription', subscription],
  ['customer', customer],
]);

/** The `data` of a Stripe event. A type without a shape of its own gets the fields that every object has. */
export function buildStripeData(type: string, created: number): object {
  const dot = type.lastIndexOf('.');
  const [resource, action] = dot === -1 ? [type, ''] : [type.slice(0, dot), type.slice(dot + 1)];
  const own = SHAPES.get(resource)?.(action, created) ?? { id: createSampleID('obj'), object: resource };
  return {
    object: { ...own, created, livemode: false, metadata: {} },
    previous_attributes: action === 'updated' ? { metadata: { note: 'before' } } : undefined,
  };
}

function checkoutSession(action: string): object {
  const isPaid = action === 'completed' || action === 'async_payment_succeeded';
  return {
    id: createSampleID('cs_test'),
    object: 'checkout.session',
    mode: 'payment',
    status: action === 'expired' ? 'expired' : 'complete',
    payment_status: isPaid ? 'paid' : 'unpaid',
    amount_subtotal: AMOUNT,
    amount_total: AMOUNT,
    currency: 'usd',
    client_reference_id: null,
    customer: createSampleID('cus'),
    customer_email: EMAIL,
    customer_details: { email: EMAIL, name: 'Test Customer' },
    payment_intent: createSampleID('pi'),
    subscription: null,
  };
}

function paymentIntent(action: string): object {
  const id = createSampleID('pi');
  const isOwnStatus = ['succeeded', 'canceled', 'processing', 'requires_action'].includes(action);
  return {
    id,
    object: 'payment_intent',
    status: isOwnStatus ? action : 'requires_payment_method',
    amount: AMOUNT,
    amount_received: action === 'succeeded' ? AMOUNT : 0,
    currency: 'usd',
    customer: createSampleID('cus'),
    latest_charge: action === 'created' ? null : createSampleID('ch'),
    last_payment_error: action === 'payment_failed' ? DECLINE : null,
    payment_method_types: ['card'],
    receipt_email: EMAIL,
  };
}

function charge(action: string): object {
  const hasFailed = action === 'failed';
  return {
    id: createSampleID('ch'),
    object: 'charge',
    status: hasFailed || action === 'pending' ? action : 'succeeded',
    amount: AMOUNT,
    amount_captured: hasFailed ? 0 : AMOUNT,
    amount_refunded: action === 'refunded' ? AMOUNT : 0,
    currency: 'usd',
    paid: !hasFailed,
    captured: !hasFailed,
    refunded: action === 'refunded',
    failure_code: hasFailed ? DECLINE.code : null,
    failure_message: hasFailed ? DECLINE.message : null,
    billing_details: { email: EMAIL, name: 'Test Customer' },
    customer: createSampleID('cus'),
    payment_intent: createSampleID('pi'),
  };
}

function invoice(action: string, created: number): object {
  const isPaid = action === 'paid' || action === 'payment_succeeded';
  const period = { start: created, end: created + MONTH_SECONDS };
  const line = {
    id: createSampleID('il'),
    object: 'line_item',
    amount: AMOUNT,
    currency: 'usd',
    quantity: 1,
    period,
  };
  const unpaidStatus = action === 'created' ? 'draft' : action === 'voided' ? 'void' : 'open';
  return {
    id: createSampleID('in'),
    object: 'invoice',
    status: isPaid ? 'paid' : unpaidStatus,
    amount_due: AMOUNT,
    amount_paid: isPaid ? AMOUNT : 0,
    amount_remaining: isPaid ? 0 : AMOUNT,
    total: AMOUNT,
    currency: 'usd',
    attempt_count: isPaid || action === 'payment_failed' ? 1 : 0,
    next_payment_attempt: action === 'payment_failed' ? created + 3 * 86_400 : null,
    billing_reason: 'subscription_cycle',
    customer: createSampleID('cus'),
    customer_email: EMAIL,
    parent: {
      type: 'subscription_details',
      subscription_details: { subscription: createSampleID('sub'), metadata: {} },
    },
    lines: toList(line),
  };
}

function subscription(action: string, created: number): object {
  const statuses = new Map([
    ['deleted', 'canceled'],
    ['paused', 'paused'],
    ['trial_will_end', 'trialing'],
  ]);
  const price = {
    id: createSampleID('price'),
    object: 'price',
    product: createSampleID('prod'),
    unit_amount: AMOUNT,
    currency: 'usd',
    recurring: { interval: 'month', interval_count: 1 },
  };
  return {
    id: createSampleID('sub'),
    object: 'subscription',
    status: statuses.get(action) ?? 'active',
    customer: createSampleID('cus'),
    currency: 'usd',
    cancel_at_period_end: false,
    canceled_at: action === 'deleted' ? created : null,
    trial_end: action === 'trial_will_end' ? created + 3 * 86_400 : null,
    latest_invoice: createSampleID('in'),
    items: toList({
      id: createSampleID('si'),
      object: 'subscription_item',
      price,
      quantity: 1,
      current_period_start: created,
      current_period_end: created + MONTH_SECONDS,
    }),
  };
}

function customer(): object {
  return { id: createSampleID('cus'), object: 'customer', email: EMAIL, name: 'Test Customer', balance: 0 };
}

function toList(item: object): object {
  return { object: 'list', data: [item], has_more: false };
}
