"""Words that name fields. In a result, a key made of any other word may be data, and is digested."""

from drifter.base.text import word_set

FIELD_WORDS = word_set(
    """
    a abstract access account action active activity actor added additional address admin after age agent alert alias
    all allow allowed amount annotation answer api app application approval approved archived area arg argument article
    artifact asset assigned assignee at attachment attempt attr attribute audio audit auth author available avatar
    average avg backup balance bank base basket batch before billing blob block blocked board body book booking bot box
    branch brand browser bucket budget build bundle business by byte cache calendar call campaign can cancelled capacity
    caption card carrier cart case catalog category cell change changed channel chapter charge chat check checked
    checksum child children choice chunk city class client closed cluster code collection color column command comment
    commit committer company complete completed component condition confidence config configuration connection contact
    container content context contract conversation cost count country coupon course cover cpu created creation creator
    credit currency current cursor custom customer dashboard data database dataset date datetime day db deadline deal
    debit default definition deleted delivery delta department dependency deployment depth description destination
    detail device diff dir direction directory disabled discount display distance doc document domain done download
    draft dst due duration edge edited element email employee enabled encoding end endpoint entity entry env environment
    error estimate event exchange execution exist exit expiration expire expired expiry export extension external extra
    failed failure family feature fee feed field file filename filter finished first flag flight folder follower for
    format forecast found from full function gid goal graph group guid handle has hash head header heading health height
    hidden history hit home hook host hour href html http humidity icon id identifier image in inbox incident index info
    inner input instance integration interval inventory invoice ip is issue item job json key keyword kind label
    language last lat latency latest latitude layer lead ledger left length level license limit line link list listing
    lng locale location locked log login lon long longitude mail main manager manifest map markdown match max media
    member memory merge merged message meta metadata method metric milestone mime min minute mode model modified module
    month more ms msg name namespace nested network new next node note notification num number object observation of
    offset ok old on open operation option order org organization origin original outer output overdue owner package
    page pagination paid paragraph param parameter parent part participant patch path payload payment pending people per
    percent period permission person phone photo pipeline place plain plan platform pod point policy port position post
    postal pr prefix prev preview previous price primary priority private process product profile progress project
    prompt property protocol provider public published pull purchase qty quantity query question queue quota quote range
    rank rate rating raw reaction read ready reason receipt receiver recipient record ref reference refund region
    relation relationship release remaining remote reply repo report repository request required reservation resolution
    resolved resource response rest result retry review reviewer revision rich right role room root route row rule run
    running sale sample schedule schema scope score search seat second secret section segment select self seller sender
    sent sequence series server service session setting severity sha shape share sheet shipment shipping shop short site
    size sku slot slug snapshot snippet sort source space span spec speed sprint src stage star start started stat state
    status stderr stdout step stock storage store stream street string sub subject subscription subtotal success sum
    summary supplier symbol sync system tab table tag target task tax team temp temperature template tenant term test
    text thread threshold thumbnail ticket tier time timeout timestamp timezone title to todo token tool top topic total
    trace track tracking transaction transfer tree trigger truncated ts type uid unit unread update updated upload uri
    url usage used user username utc uuid valid value variable variant vendor verified version video view visibility
    visible volume warehouse warning weather web webhook week weight widget width window with word worker workflow
    workspace x y year z zip zone
    """
)
