/** The advice that both ends give for a token that will not do. */
export const MAKE_TOKEN = '"gatehouse tokens create NAME --allow webhooks:forward"';
