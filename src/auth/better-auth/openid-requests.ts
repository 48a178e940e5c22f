// For single sign-on, better-auth only builds the requests, and features/sso sends them. Its generic-oauth plugin
// would dial whatever discovery names, past the address guard, and would do so inside one of our transactions.
export {
  authorizationCodeRequest,
  createAuthorizationURL,
  refreshAccessTokenRequest,
} from '@better-auth/core/oauth2';
