"""Draws the things that hurt or kill. `sprites` has the palette."""

HAZARDS = {
    "trap": """
        ................
        ...KK......KK...
        ..KRrK....KRrK..
        ..KWmK....KWmK..
        .KWMmmK..KWMmmK.
        .KMMmmK..KMMmmK.
        .ttKKtt..ttKKtt.
        ..tttt.KK.tttt..
        ......KRrK......
        ......KWmK......
        .....KWMmmK.....
        .....KMMmmK.....
        .....ttKKtt.....
        ......tttt......""",
    "thorns": "................ " * 4
    + """
        ...R........R...
        ...K....R...K...
        ..KgK...K..KgK..
        R.KgK..KgK.KgK.R
        .KKggKKKgKKggKK.
        ..KgppggggppgK..
        RKKKgKKppKKgKKKR
        .KggpK.KgK.KpggK
        ..KKpgKKgKKgpKK.
        .RKgKppgpgppKgKR
        .KgpgKKgpgKKgpgK
        KKKKKKKKKKKKKKKK""",
    "embers": "................ " * 3
    + """
        ..........Y.....
        ....Y...........
        ........O....O..
        ..O....OO.......
        .......OYO......
        ....O.OOYO.O....
        ...OO.OYYOOOO...
        ..KOYOKOYOKOYK..
        .KtROOtROOttORK.
        KtRORtKtRRtROttK
        KttRttRORttttRtK
        .KKKKKKKKKKKKKK.""",
    "fire": """
        ................
        .......R........
        .......RR.......
        ......RRR...R...
        ...R..RROR..R...
        ...R.RROOR.RR...
        ..RRRROOORRRRR..
        ..RROROOYORORR..
        .RROOOOYYOOOORR.
        .RROOOYYYYOOORR.
        .RROOYYYYYYOORR.
        .RROOYYWWYYOORR.
        .rRROYYWWYYORRr.
        ..rRROYYYYORRr..
        ...rrRRRRRRrr...
        .....rrrrrr.....""",
    "lava": """
        OOOOYYOOOOOOOOOO
        OOOYOOYOOOORROOO
        ROOOYYOOOORrrROO
        RROOOOOOOOORROOR
        OOOORRROOOOOOOOO
        OOORrrrROOOYYYOO
        OYOORRROOOOOOOOO
        OOOOOOOOOROOOOOO """
    * 2,
    "water": """
        BBBBBBBBBBBBBBBB
        BBAABBBBBBBBBBBB
        BcBBcAABBBBBBBBB
        BBBBBBBBBBBBBBBB
        BBBBBBBBBBAABBBB
        BBBBBBBBBcBBcAAB
        BBBBBBBBBBBBBBBB
        BBBBBBBBBBBBBBBB """
    * 2,
    "pit": """
        ................
        ....mmmmmmmm....
        ..mmSSSSSSSSmm..
        .mSSttttttttSSm.
        .mSttKKKKKKttSm.
        mSttKKKKKKKKttSm
        mStKKKKKKKKKKtSm
        mtKKKKKKKKKKKKtm
        mtKKKKKKKKKKKKtm
        mKKKKKKKKKKKKKKm
        mKKKKKKKKKKKKKKm
        .mKKKKKKKKKKKKm.
        .mKKKKKKKKKKKKm.
        ..mmKKKKKKKKmm..
        ....mmmmmmmm....""",
    "monster": """
        ................
        ..KK........KK..
        ..KWK......KWK..
        ..KWKKKKKKKKWK..
        ...KGGGGGGGGK...
        ..KGGGWWWWGGGK..
        .KGGGWWKKWWGGGK.
        .KGGGWWKRWWGGGK.
        .KGGGGWWWWGGGGK.
        KGKGGGGGGGGGGKGK
        KGKGKWKWWKWKGKGK
        KgKGKKKKKKKKGKgK
        .KKgGKWKKWKGgKK.
        ..KggggggggggK..
        ..KggKKKKKKggK..
        .KKKKK....KKKKK.""",
}
